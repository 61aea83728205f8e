// Jest. `--reporters` would replace the config's, so this file is added to them as the config is read.
"use strict";

const { readFileSync } = require("fs");
const { stripVTControlCharacters } = require("util");
const { EXPECTED_FAILURE, NOTHING, PASSED, Session, skipped, traceOf } = require("./session.cjs");

let session;

function attach(run, jestConfig) {
  async function readConfigs(argv, ...rest) {
    if (session) return jestConfig.readConfigs(argv, ...rest);
    session = new Session(run).begin();
    const ours = { updateSnapshot: false, testLocationInResults: true };
    Object.assign(argv, ours, { watch: false, watchAll: false, watchman: false });
    // The cache is keyed by path, so a scratch copy's would only pile up.
    if (run.scratch) argv.cacheDirectory = `${run.folder}/jest`;
    const read = await jestConfig.readConfigs(argv, ...rest);
    const strict = run.scratch || read.globalConfig.updateSnapshot === "none";
    const globalConfig = { ...read.globalConfig, updateSnapshot: strict ? "none" : "new" };
    globalConfig.reporters = [...(globalConfig.reporters ?? [["default", {}]]), [__filename, {}]];
    if (run.carryOn) globalConfig.bail = 0;
    if (run.listing) globalConfig.testNamePattern = NOTHING;
    return { ...read, globalConfig: Object.freeze(globalConfig) };
  }
  return Object.create(jestConfig, { readConfigs: { value: readConfigs } });
}

// Jest keeps a failure as the text of its stack.
function failureIn(stack, details) {
  const text = stripVTControlCharacters(stack).split(/^\s+at .*(?::\d+|<anonymous>)\)?$/m)[0];
  if (/\berror TS\d+/.test(text)) return { kind: "failed", error: "CompileError", message: text };
  const [, name = "Error", message = text] = /^\s*(\w*(?:Error|Exception))(?: \[\w+\])?: ([^]*)/m.exec(text) ?? [];
  const asserted = /^\s*(expect|assert)[.(]/.test(message);
  // Only for these matchers is `expected` what the value should have been.
  const compared = /^to(Be|(Strict)?Equal)$/.test(details?.matcherResult?.name) ? details.matcherResult : details;
  const trace = traceOf(compared, stripVTControlCharacters(stack));
  return { kind: "failed", error: asserted ? "AssertionError" : name, message, trace };
}

function outcomeOf(test, lines) {
  if (test.status === "failed") return failureIn(test.failureMessages[0] ?? "", test.failureDetails?.[0]);
  if (test.status !== "passed") return skipped(test.status === "todo" ? "todo" : "");
  // Before Jest 30, only the source says so.
  const failing = test.failing ?? /\b(it|test)\b[\w.]*\.failing\b/.test(lines()[test.location?.line - 1] ?? "");
  return failing ? EXPECTED_FAILURE : PASSED;
}

class Reporter {
  onTestResult({ path: file, context }, { testResults, testExecError, failureMessage, snapshot }) {
    let text;
    const lines = () => (text ??= readFileSync(file, "utf8").split("\n"));
    for (const test of testResults) {
      session.test(
        { file, titles: [...test.ancestorTitles, test.title], line: test.location?.line, project: context.config.id },
        session.unlessObsolete(outcomeOf(test, lines), test.fullName, snapshot.uncheckedKeys),
      );
    }
    if (testExecError) {
      const { stack, message } = testExecError;
      session.unloaded(file, failureIn(stack?.includes(message) ? stack : message || failureMessage || ""));
    }
  }

  onRunComplete() {
    session.end();
  }
}

module.exports = Object.assign(Reporter, { attach });
