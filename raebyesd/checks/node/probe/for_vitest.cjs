// Vitest. `--reporter` would replace the config's reporters, so ours joins them once they exist.
"use strict";

const Module = require("module");
const { pathToFileURL } = require("url");
const outcomes = require("./session.cjs");

const { EXPECTED_FAILURE, NOT_RUN, NOTHING, PASSED, UNFINISHED, Session, failure, skipped } = outcomes;
const COMMANDS = ["run", "watch", "dev", "related"];
const NO_TESTS = ["bench", "list", "init", "typecheck", "--version", "--help"];
const OBSOLETE = /^Obsolete snapshots found/;

function* testsIn(suite, above = []) {
  for (const task of suite.tasks ?? []) {
    if (task.type === "suite") yield* testsIn(task, [...above, task]);
    else yield [task, above];
  }
}

const errorOf = (task) => task.result?.errors?.[0];
const faultOf = (task) => task.result?.state === "fail" && errorOf(task);

function outcomeOf(test, suites, stoppedEarly) {
  const state = test.result?.state;
  if (state === "fail") return failure(errorOf(test));
  const leftOut = [...suites, test].some((each) => ["skip", "todo"].includes(each.mode));
  // A hook that fails leaves its suite's tests marked as skipped, or as passed.
  const fault = suites.map(faultOf).findLast(Boolean);
  if (fault && (state || !leftOut)) return failure(fault);
  if (state === "pass") return test.fails ? EXPECTED_FAILURE : PASSED;
  if (stoppedEarly) return NOT_RUN;
  return leftOut || state === "skip" ? skipped(test.result?.note) : UNFINISHED;
}

class Reporter {
  constructor(session, vitest, strict) {
    Object.assign(this, { session, vitest, strict, done: false });
  }

  // A run that may write no snapshot fails on an obsolete one, which the person's own run does not.
  onTaskUpdate() {
    for (const file of this.strict ? [] : this.vitest.state.getFiles()) {
      if (file.result?.errors?.length !== 1 || !OBSOLETE.test(errorOf(file).message)) continue;
      file.result.errors = undefined;
      file.result.state = file.tasks.some((task) => task.result?.state === "fail") ? "fail" : "pass";
    }
  }

  onTestRunEnd(_modules, errors) {
    this.onFinished(undefined, errors);
  }

  onFinished(_files, errors = []) {
    if (this.done) return;
    this.done = true;
    const { config, state } = this.vitest;
    const stoppedEarly = config.bail > 0 && state.getFiles().some((file) => file.result?.state === "fail");
    for (const file of state.getFiles()) this.reportFile(file, stoppedEarly);
    for (const error of config.dangerouslyIgnoreUnhandledErrors ? [] : errors) {
      this.session.unloaded(error?.VITEST_TEST_PATH ?? config.root, failure(error));
    }
    this.session.end();
  }

  reportFile(file, stoppedEarly) {
    const { session, vitest } = this;
    const obsolete = vitest.snapshot.summary.uncheckedKeysByFile.find((each) => each.filePath === file.filepath);
    const project = `${file.projectName ?? ""}${file.meta?.typecheck ? ":types" : ""}`;
    let explained = false;
    for (const [test, suites] of testsIn(file)) {
      const titles = [...suites, test].map((each) => each.name);
      const outcome = outcomeOf(test, [file, ...suites], stoppedEarly);
      explained ||= outcome.kind === "failed";
      session.test(
        { file: file.filepath, titles, line: test.location?.line, project },
        session.unlessObsolete(outcome, titles.join(" > "), obsolete?.keys ?? []),
      );
    }
    if (file.result?.state === "fail" && !explained) {
      session.unloaded(file.filepath, failure(errorOf(file) ?? file.tasks.map(errorOf).find(Boolean)));
    }
  }
}

function join(run, session, vitest) {
  const { snapshotOptions } = vitest.config;
  const strict = snapshotOptions.updateSnapshot === "none";
  snapshotOptions.updateSnapshot = strict || run.scratch ? "none" : "new";
  for (const config of [vitest.config, ...vitest.projects.map((project) => project.config)]) {
    config.includeTaskLocation = true;
    if (run.carryOn) config.bail = 0;
    if (run.listing) config.testNamePattern = new RegExp(NOTHING);
  }
  vitest.reporters.push(new Reporter(session, vitest, strict));
}

// Every built-in reporter is handed the instance, and so is the sequencer where a config has only its own.
async function intercept(script, onInstance) {
  const entry = (name) => import(new URL(`dist/${name}.js`, pathToFileURL(script)));
  const node = await entry("node");
  const { ReportersMap } = node.ReportersMap ? node : await entry("reporters");
  const methods = [...Object.values(ReportersMap).map((each) => [each, "onInit"]), [node.BaseSequencer, "sort"]];
  for (const [{ prototype }, name] of methods) {
    const original = prototype[name];
    prototype[name] = function (...given) {
      onInstance(name === "sort" ? this.ctx : given[0]);
      return original?.apply(this, given);
    };
  }
}

function attach(run, script) {
  const words = process.argv.slice(2);
  if (NO_TESTS.includes(words[0])) return;
  const command = COMMANDS.includes(words[0]) ? words.shift() : "run";
  process.argv.splice(2, Infinity, ...(command === "related" ? [command, "--run"] : ["run"]), ...words);
  const session = new Session(run).begin();
  let joined = false;
  const { runMain } = Module;
  Module.runMain = async (...given) => {
    await intercept(script, (vitest) => {
      if (!joined) join(run, session, vitest);
      joined = true;
    });
    runMain(...given);
  };
}

module.exports = { attach };
