// One session of a test runner, told to the daemon in the records that `checks/reports.py` reads.
"use strict";

const { openSync, writeSync } = require("fs");
const path = require("path");
const { inspect } = require("util");

// Set below a runner, so that the runs which a project's tests start themselves stay silent.
const INSIDE = "RAEBYES_NODE_RUNNER";

const PASSED = { kind: "passed" };
const NOT_RUN = { kind: "not_run" };
const UNFINISHED = { kind: "failed", error: "Unfinished", message: "The process ended before the test did." };
const skipped = (message) => ({ kind: "skipped", message });
const EXPECTED_FAILURE = skipped("It is expected to fail.");
const NOTHING = "(?!)"; // a pattern that no title matches

// The two values that an assertion found unequal, and the frames. Vitest has made strings of the values.
function traceOf(error, stack) {
  const { expected, actual, operator, showDiff, diff, pass } = Object(error);
  const unequal = operator ? /^(==|(deep)?(strict)?equal)$/i.test(operator) : showDiff || pass === false;
  const shown = (value) =>
    typeof value === "string" && typeof diff === "string"
      ? value.replace(/\s+/g, " ")
      : inspect(value, { breakLength: Infinity, compact: true, maxArrayLength: 30, maxStringLength: 200 });
  const [wanted, got] = unequal ? [shown(expected), shown(actual)] : [];
  const frames = String(stack ?? "").split("\n").filter((line) => /^\s+at |^\S+:\d+$/.test(line));
  return [...(wanted === got ? [] : [`Expected: ${wanted}`, `Received: ${got}`]), ...frames.slice(0, 100)].join("\n");
}

function failure(error) {
  try {
    const { name = "Error", message, stack } = Object(error);
    // An error that came from another process may have its class only in its stack.
    const named = name === "Error" && /^\w+Error\b/.exec(stack)?.[0];
    return { kind: "failed", error: String(named || name), message: String(message ?? error), trace: traceOf(error, stack) };
  } catch {
    return { kind: "failed", error: "Error", message: "(its message cannot be printed)" };
  }
}

function runnerAbove(run) {
  const [pid, folder] = (process.env[INSIDE] ?? "").split(/:(.*)/s);
  return folder === run.folder ? Number(pid) : 0;
}

let descriptor;

function send(run, ...fields) {
  const clean = (field) => String(field ?? "").replace(/[\0\x1e]/g, "\ufffd").replace(/\n/g, "\x1e");
  descriptor ??= openSync(run.report, "a");
  writeSync(descriptor, `${fields.map(clean).join("\0")}\n`);
}

class Session {
  constructor(run) {
    this.run = run;
    this.key = `${process.pid}-${process.hrtime.bigint()}`;
    this.uses = new Map();
    this.failed = false;
  }

  begin() {
    process.env[INSIDE] = `${process.pid}:${this.run.folder}`;
    process.env.PATH = (process.env.PATH ?? "").split(":").filter((each) => each !== this.run.shims).join(":");
    send(this.run, "begin", this.key);
    require("./reads.cjs").watch(this.run);
    return this;
  }

  end() {
    send(this.run, "end", this.key);
    // A script such as `jest && mocha`, or `pnpm -r`, is to reach its other runners.
    if (this.run.carryOn && (this.failed || this.run.listing)) {
      process.exitCode = 0;
      const { emit } = process;
      process.emit = function (event, ...given) {
        const heard = emit.call(this, event, ...given);
        if (event === "exit") process.exitCode = 0;
        return heard;
      };
    }
  }

  relative(file) {
    return path.relative(this.run.root, file) || ".";
  }

  // `project` keeps apart the runs of one file under several configs, of which the worst stands.
  test({ file, titles, line = 0, project = "" }, { kind, error, message, trace }) {
    const name = [this.relative(file), ...titles].join("::");
    const count = (this.uses.get(`${project}\0${name}`) ?? 0) + 1;
    this.uses.set(`${project}\0${name}`, count);
    const id = count === 1 ? name : `${name}[#${count}]`;
    this.failed ||= kind === "failed";
    send(this.run, "test", id, JSON.stringify([this.relative(file), ...titles]), line);
    send(this.run, "outcome", `${this.key}:${project}`, id, kind, error, message, trace);
  }

  unloaded(file, { kind, error, message, trace }) {
    this.failed ||= kind === "failed";
    send(this.run, "unloaded", this.relative(file), kind, error, message, trace);
  }

  // On replay, a test that left one of its snapshots unchecked has not shown that it still holds.
  unlessObsolete(outcome, name, keys) {
    const key = this.run.scratch && keys.find((each) => each.replace(/ \d+$/, "") === name);
    return outcome === PASSED && key ? skipped(`It never checked its snapshot \`${key}\`.`) : outcome;
  }
}

module.exports = {
  EXPECTED_FAILURE,
  NOT_RUN,
  NOTHING,
  PASSED,
  UNFINISHED,
  Session,
  failure,
  runnerAbove,
  send,
  skipped,
  traceOf,
};
