// What follows a breach: the record for the daemon, and then a warning, an exception or the process's end.

import { spawnSync } from "node:child_process";
import { appendFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { isMainThread } from "node:worker_threads";
import { Client, socketOf } from "./client.js";
import type { Breach } from "./judging.js";

export const MODES = ["WARN", "RAISE", "FATAL_SPASM"] as const;
export type Mode = (typeof MODES)[number];

const EXIT_CODE = 137;
const PATIENCE = 2000;
// In a run of the daemon's: the file that takes its breaches, and whether it is in a scratch copy.
const { RAEBYES_BREACHES: RECORD, RAEBYES_SCRATCH: SCRATCH } = process.env;

/** An enforced function broke its contract, in the mode `RAISE`. */
export class EnforcedError extends Error {
  override readonly name = "EnforcedError";

  constructor(
    message: string,
    readonly breaches: Breach[],
  ) {
    super(message);
  }
}

export function react(id: string, mode: Mode, breaches: Breach[], folder: string): void {
  const text = breaches.map((each) => printable(`RAEBYES ${each.code} [${id}] ${each.message}`)).join("\n");
  const filed = record(`${JSON.stringify({ version: 1, id, breaches })}\n`, folder);
  if (mode === "FATAL_SPASM" && !(filed && SCRATCH)) die(text);
  if (mode !== "WARN") throw new EnforcedError(text, breaches);
  process.emitWarning(text, "EnforcedWarning");
}

const printable = (line: string) =>
  line.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, (sign) => `\\u{${sign.charCodeAt(0).toString(16)}}`);

/** Whether it went to a run's file. The guard works with no daemon, so a failure here is none of its own. */
function record(line: string, folder: string): boolean {
  try {
    if (RECORD) {
      appendFileSync(RECORD, line);
      return true;
    }
    socketOf(new Client(folder).root);
    spawnSync(process.execPath, [join(__dirname, "tell.js"), folder], { input: line, timeout: PATIENCE });
    return false;
  } catch {
    return false;
  }
}

function die(text: string): void {
  try {
    writeSync(2, `${text}\n`);
  } finally {
    // Test runners replace `process.exit`, a listener can stop it, and in a worker it ends only the thread.
    if (isMainThread) (process as { reallyExit?: (code: number) => void }).reallyExit?.(EXIT_CODE);
    process.kill(process.pid, "SIGKILL");
  }
}
