// The variance guard. It gives the same answers as `raebyes.variance` in Python.

import { type Grid, leaves, pathOf, patternOf } from "./walk.js";

export interface Breach {
  code: string;
  path: string;
  message: string;
}

export interface VarianceOptions {
  /** The least variance of each array. The default is 1e-4. */
  minVariance?: number;
  /** The only arrays whose variance counts, as paths such as `"u"` or `"steps.*.u"`. */
  fields?: readonly string[];
  /** The arrays that may be flat. */
  exempt?: readonly string[];
}

export interface VarianceReport {
  ok: boolean;
  breaches: Breach[];
  /** The variance of each field that was judged, by its path. */
  variances: Record<string, number>;
}

const MIN_VARIANCE = 1e-4;
const MOST_BREACHES = 20;

export function requireLimit(setting: string, value: number | undefined): void {
  if (value !== undefined && !(Number.isFinite(value) && value >= 0)) {
    throw new TypeError(`${setting} must be a finite number, 0 or more, and not ${String(value)}`);
  }
}

export function validate({ minVariance, fields = [], exempt = [] }: VarianceOptions): void {
  requireLimit("minVariance", minVariance);
  const isPath = (each: unknown) => typeof each === "string" && patternOf(each).length;
  if (![fields, exempt].every((names) => Array.isArray(names) && names.every(isPath))) {
    throw new TypeError('fields and exempt must list paths such as "u" or "steps.*.u"');
  }
}

/** Judge one value: no NaN or infinity anywhere in it, and no flat array. It reports, and does not throw. */
export function variance(value: unknown, options: VarianceOptions = {}, name = "result"): VarianceReport {
  validate(options);
  const { minVariance = MIN_VARIANCE, fields, exempt = [] } = options;
  const names = [...exempt, ...(fields ?? [])];
  const patterns = names.map(patternOf);
  const absent = new Set(fields);
  const report: VarianceReport = { ok: false, breaches: [], variances: {} };
  for (const [place, grid] of leaves(value, name, patterns)) {
    const covering = names.filter((_, index) => place.done[index] === patterns[index].length);
    const judged = !covering.some((each) => exempt.includes(each)) && (!fields || covering.length > 0);
    judge(() => pathOf(place), grid, judged ? minVariance : undefined, report);
    for (const each of grid.shape.length ? covering : []) absent.delete(each);
    if (report.breaches.length === MOST_BREACHES) return report;
  }
  for (const each of absent) {
    const message = `${name} has no array of numbers at \`${each}\`, which is named as a field.`;
    report.breaches.push({ code: "ERR_MISSING_FIELD", path: name, message });
  }
  return { ...report, ok: !report.breaches.length };
}

function judge(where: () => string, grid: Grid, least: number | undefined, report: VarianceReport): void {
  const { size, figure, flaw } = spread(grid.cells);
  if (flaw !== undefined) {
    const path = where() + indexOf(flaw, grid.shape);
    report.breaches.push({ code: "ERR_NOT_FINITE", path, message: `${path} is ${grid.cells[flaw]}.` });
  } else if (size > 1 && least !== undefined) {
    const path = where();
    report.variances[path] = figure;
    const shown = Number(figure.toPrecision(3));
    const message = `${path} is flat: the variance of its ${size} values is ${shown}, below ${least}.`;
    if (figure < least) report.breaches.push({ code: "ERR_ZERO_VARIANCE", path, message });
  }
}

/** It shifts by an element, since the rounding of a large mean alone would make a flat array look varied. */
function spread(cells: Grid["cells"]): { size: number; figure: number; flaw?: number } {
  let [size, sum, squares] = [0, 0, 0];
  let first: number | bigint | undefined;
  for (let place = 0; place < cells.length; place++) {
    const cell = cells[place];
    if (cell == null) continue;
    if (typeof cell === "number" && !Number.isFinite(cell)) return { size, figure: 0, flaw: place };
    first ??= cell;
    const shifted =
      typeof cell === "bigint" && typeof first === "bigint"
        ? Number(cell - first)
        : Number(cell) - Number(first);
    size += 1;
    sum += shifted;
    squares += shifted * shifted;
  }
  return {
    size,
    figure: Number.isFinite(squares) ? Math.max(squares / size - (sum / size) ** 2, 0) : squares,
  };
}

function indexOf(place: number, shape: number[]): string {
  let index = "";
  for (const length of [...shape].reverse()) {
    index = `[${place % length}]${index}`;
    place = Math.floor(place / length);
  }
  return index;
}
