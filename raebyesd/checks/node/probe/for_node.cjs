// `node --test`. Its reporters are told that a file passed when its process exits with 0 halfway, and lose
// what was still in the pipe. So each file's process reports for itself, from the runner's own test objects.
"use strict";

const { createHook } = require("async_hooks");
const { readFileSync, unlinkSync, writeFileSync } = require("fs");
const { findSourceMap } = require("module");
const { callers } = require("./reads.cjs");
const { EXPECTED_FAILURE, PASSED, UNFINISHED, Session, failure, skipped } = require("./session.cjs");

const EXITED = { ...UNFINISHED, message: "process.exit() was called before the file's end." };

function observe() {
  const found = [];
  createHook({ init: (_id, type, _trigger, test) => type === "Test" && found.push(test) }).enable();
  return found;
}

const kindOf = (test) => test.constructor.name;
const lineage = (test) => (test.parent ? [...lineage(test.parent), test] : []);
const faultOf = ({ error }) => failure(error.cause instanceof Object ? error.cause : error);
const isAtFault = ({ error }) => error && !["subtestsFailed", "cancelledByParent"].includes(error.failureType);

function outcomeOf(test) {
  const line = lineage(test);
  if (line.some((each) => each.isTodo)) return skipped(test.message ?? "todo");
  if (line.some((each) => each.filtered) || (test.skipped && !isAtFault(test))) return skipped(test.message);
  if (isAtFault(test) && !test.passed) return faultOf(test);
  const above = line.slice(0, -1).findLast((each) => isAtFault(each) && (kindOf(each) === "Suite" || !test.passed));
  if (above) return faultOf(above);
  if (test.error && !test.passed) return faultOf(test);
  if (!test.passed || test.endTime === null) return UNFINISHED;
  return test.expectFailure ? EXPECTED_FAILURE : PASSED;
}

function lineOf({ loc }, file) {
  // A loader such as tsx moves the lines.
  return loc?.file === file && !findSourceMap(file) ? loc.line : 0;
}

function report(session, found, fileOf) {
  for (const test of found) {
    const [kind, file] = [kindOf(test), fileOf(test)];
    if (kind === "Test" && test.parent) {
      const titles = lineage(test).map((each) => each.name);
      session.test({ file, titles, line: lineOf(test, file) }, outcomeOf(test));
    } else if (kind === "Suite" && isAtFault(test) && !test.subtests.length && !test.isTodo) {
      session.unloaded(file, faultOf(test));
    } else if (kind === "TestHook" && test.error && test.parentTest && !test.parentTest.parent) {
      session.unloaded(file, faultOf(test));
    }
  }
}

// Node runs every file in a `test` folder. One with bare assertions is a test, and one with exports a helper.
function isScript(file) {
  const text = readFileSync(file, "utf8");
  return /\bassert\b/.test(text) && !/^\s*(export\s|module\.exports\b|exports\.)/m.test(text);
}

// During the `exit` event: the file that called `process.exit`, if one did.
function whoExited() {
  const stack = callers();
  const at = stack.indexOf("node:internal/process/per_thread");
  return at < 0 ? undefined : stack.slice(at).find((name) => !name.startsWith("node:"));
}

function attachToFile(run) {
  const [session, found, file] = [new Session(run), observe(), process.argv[1]];
  // It stays behind if the process is killed.
  const marker = `${run.unfinished}/${session.key}`;
  writeFileSync(marker, session.relative(file));
  if (run.scratch) require("./formats.cjs").acceptCommonJs(run);
  let uncaught;
  process.on("uncaughtExceptionMonitor", (error) => (uncaught ??= failure(error)));
  process.on("exit", (code) => {
    const early = !found.length && ![undefined, file].includes(whoExited());
    report(session, found, () => file);
    if (!session.failed) {
      const badly = { kind: "failed", error: "Error", message: `Its process exited with ${code}.` };
      if (code) session.unloaded(file, uncaught ?? badly);
      else if (early) session.unloaded(file, EXITED);
      else if (!found.length && isScript(file)) session.test({ file, titles: ["(script)"] }, PASSED);
    }
    unlinkSync(marker);
  });
}

function attach(run) {
  const [session, found] = [new Session(run).begin(), observe()];
  process.on("exit", () => {
    const files = found.filter((test) => kindOf(test) === "FileTest");
    // Without isolation the tests run in this process, and a file can end it before any is declared.
    const early = !files.length && whoExited() && !found.some((test) => test.parent);
    report(session, found, (test) => test.entryFile ?? test.loc?.file ?? process.cwd());
    session.failed ||= files.some((file) => file.error);
    if (!early) session.end();
  });
}

module.exports = { attach, attachToFile };
