// Requests to a workspace's daemon. The field names are those of the JSON that `--json` prints.

import { existsSync, lstatSync, realpathSync } from "node:fs";
import { connect } from "node:net";
import { dirname, join, relative } from "node:path";
import { blake2s } from "./blake2s.js";

export interface Finding {
  id: string;
  code: string;
  level: "block" | "review" | "note";
  path: string;
  line: number;
  message: string;
  remedy: string;
  old: string;
  new: string;
  inherited: boolean;
}

export interface Report {
  verdict: "verified" | "review" | "unchanged" | "clean" | "blocked" | "unverified";
  summary: string;
  tree_hash: string;
  receipts: string[];
  proofs: string[];
  findings: Finding[];
}

export interface Execution {
  exit_code: number;
  summary: string;
  receipt: string;
  proof: string;
  findings: Finding[];
}

export interface Status {
  pid: number;
  version: string;
  workspace: string;
  turn: number;
  checks: string[];
  breaker: "CLOSED" | "HALF_OPEN" | "OPEN";
  open_findings: Finding[];
  last_verdict: Report | null;
  [field: string]: unknown;
}

/** An expected failure. The message names the cause and, where there is one, the way out. */
export class RaebyesError extends Error {}

/** No daemon answers for this workspace, so the request was not made. */
export class DaemonUnavailable extends RaebyesError {}

type OnOutput = (chunk: Uint8Array) => void;

/** Talks to the daemon of the git worktree that holds `folder`. */
export class Client {
  readonly root: string;
  private readonly folder: string;

  constructor(folder = ".") {
    this.folder = realpathSync.native(folder);
    for (this.root = this.folder; !existsSync(join(this.root, ".git")); this.root = dirname(this.root)) {
      if (dirname(this.root) === this.root) {
        throw new RaebyesError(`${this.folder} is not in a git repository. Run \`git init\` there first.`);
      }
    }
  }

  status(): Promise<Status> {
    return this.request("status", {});
  }

  /** The verdict on the turn so far. With `run`, checks that lack a receipt are run first. */
  verifyTurn({ run = false } = {}): Promise<Report> {
    return this.request("verify-turn", { run });
  }

  /** Let the turn end as `unverified`, and have the person shown the reason. */
  async concede(reason: string): Promise<void> {
    await this.request("concede", { reason });
  }

  /** Have the daemon run a check. Null, with nothing run, where `argv` is not one. */
  runCheck(argv: readonly string[], onOutput?: OnOutput): Promise<Execution | null> {
    return this.request("exec", { argv, cwd: relative(this.root, this.folder) || "." }, onOutput);
  }

  /** Any operation of the protocol, with its JSON result. Internal. */
  async request<Result>(operation: string, given: object, onOutput?: OnOutput): Promise<Result> {
    if (process.env.RAEBYES_INSIDE === this.root && ["exec", "verify-turn"].includes(operation)) {
      throw new RaebyesError("This runs inside a check, and would wait for that check to end.");
    }
    const body = JSON.stringify(given);
    const socket = connect(socketOf(this.root));
    socket.write(`RAEBYES/1 ${operation} ${Buffer.byteLength(body)}\n${body}`);
    try {
      for await (const [kind, content] of frames(socket)) {
        if (kind === "result") return JSON.parse(content.toString());
        if (kind === "error") throw new RaebyesError(content.toString());
        if (kind === "output") onOutput?.(content);
      }
    } catch (error) {
      const { syscall } = error as { syscall?: string };
      if (syscall === "connect") throw unavailable(this.root);
      if (!syscall) throw error;
    }
    throw new RaebyesError("The daemon went away before it replied. Start it with `raebyes spawn`.");
  }
}

const unavailable = (root: string) =>
  new DaemonUnavailable(`No daemon answers for ${root}. Start it with \`raebyes spawn\`.`);

export function socketOf(root: string): string {
  const folder = `/tmp/raebyes-${process.getuid?.()}`;
  const path = `${folder}/${blake2s(root, 12)}.sock`;
  if (!existsSync(path)) throw unavailable(root);
  const { uid, mode } = lstatSync(folder);
  if (uid !== process.getuid?.() || (mode & 0o170077) !== 0o040000) {
    throw new RaebyesError(`${folder} must be a folder of your own with mode 0700. Remove it and try again.`);
  }
  return path;
}

async function* frames(chunks: AsyncIterable<Buffer>): AsyncGenerator<[string, Buffer]> {
  let pending = Buffer.alloc(0);
  for await (const chunk of chunks) {
    pending = Buffer.concat([pending, chunk]);
    for (let end = pending.indexOf("\n"); end >= 0; end = pending.indexOf("\n")) {
      const [kind, size] = pending.toString("latin1", 0, end).split(" ");
      const stop = end + 1 + Number(size);
      if (pending.length < stop) break;
      yield [kind, pending.subarray(end + 1, stop)];
      pending = pending.subarray(stop);
    }
  }
}
