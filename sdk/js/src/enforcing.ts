// Fake timers replace the global clock, and leave this one alone.
import { performance } from "node:perf_hooks";
import { Client } from "./client.js";
import { type Breach, requireLimit, type VarianceOptions, validate, variance } from "./judging.js";
import { MODES, type Mode, react } from "./spasm.js";

export interface RaebyesOptions {
  /** A folder of the git worktree whose daemon hears of breaches. The default is the current one. */
  workspaceDir?: string;
  /** The default, `FATAL_SPASM`, ends the process with exit code 137. */
  mode?: Mode;
}

export interface EnforcedOptions<Result> extends VarianceOptions {
  id: string;
  minExecutionTimeMs?: number;
  invariants?: readonly ((result: Result) => unknown)[];
}

const SETTINGS = ["id", "minExecutionTimeMs", "minVariance", "invariants", "fields", "exempt"];
const now = performance.now.bind(performance);

export class Raebyes {
  readonly #folder: string;
  readonly #mode: Mode;

  constructor(options: RaebyesOptions = {}) {
    requireKnown("Raebyes", options, ["workspaceDir", "mode"]);
    const { workspaceDir = process.cwd(), mode = "FATAL_SPASM" } = options;
    if (!MODES.includes(mode))
      throw new TypeError(`mode must be one of ${MODES.join(", ")}, and not ${mode}`);
    this.#folder = workspaceDir;
    this.#mode = mode;
  }

  get client(): Client {
    return new Client(this.#folder);
  }

  /** Reject a result that holds a NaN, an infinity or a flat array, came too fast, or fails an invariant. */
  enforced<Fn extends (...args: never[]) => unknown>(
    fn: Fn,
    options: EnforcedOptions<Awaited<ReturnType<Fn>>>,
  ): Fn {
    const contract = checked(fn, options as EnforcedOptions<unknown>);
    const judged = (result: unknown, start: number) => {
      const late = haste(now() - start, contract.minExecutionTimeMs ?? 0);
      const breaches = [...variance(result, contract).breaches, ...broken(contract, result), ...late];
      if (breaches.length) react(contract.id, this.#mode, breaches, this.#folder);
      return result;
    };
    // A proxy keeps the function's name, length and properties.
    return new Proxy(fn, {
      apply(target, self, args) {
        const start = now();
        const result: unknown = Reflect.apply(target, self, args);
        return isThenable(result) ? result.then((value) => judged(value, start)) : judged(result, start);
      },
    });
  }
}

function checked(fn: unknown, options: EnforcedOptions<unknown>): EnforcedOptions<unknown> {
  if (typeof fn !== "function" || Object.prototype.toString.call(fn).includes("Generator")) {
    throw new TypeError("enforced takes a plain or an async function");
  }
  if (typeof options?.id !== "string" || !options.id.trim()) throw new TypeError("enforced needs an id");
  requireKnown("enforced", options, SETTINGS);
  const { invariants = [] } = options;
  if (!Array.isArray(invariants) || !invariants.every((each) => typeof each === "function")) {
    throw new TypeError("invariants must list functions of the result");
  }
  requireLimit("minExecutionTimeMs", options.minExecutionTimeMs);
  validate(options);
  return { ...options, invariants: [...invariants] };
}

/** Plain JavaScript has no compiler to notice a misspelt setting, which would leave the guard looser. */
function requireKnown(taker: string, options: object, known: string[]): void {
  const stray = Object.keys(options).find((name) => !known.includes(name));
  if (stray) throw new TypeError(`${taker} has no setting ${stray}. It takes ${known.join(", ")}`);
}

const isThenable = (value: unknown): value is PromiseLike<unknown> =>
  typeof (value as PromiseLike<unknown> | undefined)?.then === "function";

function haste(milliseconds: number, least: number): Breach[] {
  const message = `result came after ${milliseconds.toFixed(3)} ms, and must take at least ${least} ms.`;
  return milliseconds < least ? [{ code: "ERR_TOO_FAST", path: "result", message }] : [];
}

function* broken({ invariants = [] }: EnforcedOptions<unknown>, result: unknown): Generator<Breach> {
  for (const [place, invariant] of invariants.entries()) {
    let outcome: string;
    try {
      const answer = invariant(result);
      if (answer && !isThenable(answer)) continue;
      outcome = answer ? "gave a promise, where it must answer at once" : `gave ${answer}`;
    } catch (error) {
      outcome = `raised ${String(error).slice(0, 200)}`;
    }
    const label = `invariants[${place}]${invariant.name && ` (${invariant.name})`}`;
    yield {
      code: "ERR_BROKEN_INVARIANT",
      path: "result",
      message: `result fails ${label}, which ${outcome}.`,
    };
  }
}
