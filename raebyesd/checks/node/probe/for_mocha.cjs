// Mocha. It takes one reporter, so this listens to the runner's events beside it.
"use strict";

const { resolve } = require("path");
const { NOT_RUN, NOTHING, PASSED, UNFINISHED, Session, failure, skipped } = require("./session.cjs");

let attached, session;

// Not as Mocha loads: that process may only go on to start another.
const begin = (run) => (session ??= new Session(run).begin());
const testsIn = (suite) => [...suite.tests, ...suite.suites.flatMap(testsIn)];
// A retry is a copy of the test, and so is what a parallel worker sends.
const keyOf = (test) => test.retriedTest?.()?.id ?? test.id ?? test.retriedTest?.() ?? test;

function patchLoading(run, { prototype }) {
  const load = prototype.loadFilesAsync;
  // One file at a time, to know which of them failed.
  prototype.loadFilesAsync = async function (...given) {
    begin(run);
    const [{ files }, errors] = [this, []];
    for (const file of files) {
      this.files = [file];
      await load.apply(this, given).catch((error) => {
        session.unloaded(resolve(file), failure(error));
        errors.push(error);
      });
    }
    this.files = files;
    if (run.carryOn || !errors.length) return errors.forEach((error) => console.error(error));
    const listener = new Listener(this);
    listener.start();
    listener.finish(NOT_RUN);
    throw errors[0];
  };
}

class Listener {
  constructor(mocha) {
    this.mocha = mocha;
    this.tests = new Map();
    this.over = false;
  }

  set(test, outcome) {
    const known = this.tests.get(keyOf(test));
    if (known?.outcome?.kind === "failed") return;
    this.tests.set(keyOf(test), { file: test.file, titles: test.titlePath(), outcome });
  }

  collect() {
    for (const test of testsIn(this.mocha.suite)) this.set(test, skipped("`.only` or a filter leaves it out."));
  }

  start() {
    const { grep, invert } = this.mocha.options;
    this.collect();
    for (const test of testsIn(this.mocha.suite)) {
      if (test.isPending()) this.set(test, skipped());
      else if (!grep || (test.fullTitle().search(grep) >= 0) !== Boolean(invert)) this.set(test, undefined);
    }
  }

  fail(runnable, error) {
    if (runnable.type === "test") return this.set(runnable, failure(error));
    const tests = runnable.type === "hook" && runnable.parent?.tests ? testsIn(runnable.parent) : [];
    const outcome = (test) => this.tests.get(keyOf(test))?.outcome;
    const after = runnable.title.startsWith('"after all"');
    const hit = tests.filter(
      (test) => !outcome(test) || (outcome(test) === PASSED && (after || test === runnable.ctx?.currentTest)),
    );
    for (const test of hit) this.set(test, failure(error));
    if (!hit.length) session.unloaded(runnable.file ?? process.cwd(), failure(error));
  }

  finish(unreached) {
    if (this.over) return;
    this.over = true;
    for (const { file, titles, outcome } of this.tests.values()) {
      session.test({ file: file ?? process.cwd(), titles }, outcome ?? unreached);
    }
    session.end();
  }
}

function neverBail(suite) {
  suite.bail(false);
  suite.suites.forEach(neverBail);
}

function patchRunning(run, { prototype }) {
  const start = prototype.run;
  prototype.run = function (...given) {
    prototype.run = start;
    begin(run);
    if (run.carryOn) this.options.bail = false;
    // Parallel workers tell only of the tests that they run.
    if (run.listing && !this.options.parallel) this.grep(new RegExp(NOTHING)).options.invert = false;
    const listener = new Listener(this);
    listener.collect();
    if (run.carryOn) neverBail(this.suite);
    // A parallel run that ends early has tests that nobody has heard of.
    if (!this.options.parallel) process.on("exit", () => listener.finish(UNFINISHED));
    return start
      .apply(this, given)
      .on("start", () => listener.start())
      .on("pass", (test) => listener.set(test, PASSED))
      .on("pending", (test) => listener.set(test, skipped()))
      .on("fail", (runnable, error) => listener.fail(runnable, error))
      .on("end", () => listener.finish(NOT_RUN));
  };
}

function attach(run, Mocha) {
  if (attached) return;
  attached = true;
  if (run.scratch) require("./formats.cjs").acceptCommonJs(run);
  patchLoading(run, Mocha);
  patchRunning(run, Mocha);
}

module.exports = { attach };
