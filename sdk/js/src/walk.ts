// Finds the arrays and the numbers in a value, however deep, and says which of them the user named.

type Key = string | number;
type Cell = number | bigint | null | undefined;

/** A number, a list of numbers, or a list of equally long rows of them. */
export interface Grid {
  cells: ArrayLike<Cell>;
  shape: number[];
}

export interface Place {
  parent?: Place;
  key: Key;
  /** For each pattern, how many of its steps are behind, or -1 where it does not fit. */
  done: number[];
}

const MOST_DIMENSIONS = 32;
const STEP = /\["((?:[^"\\]|\\.)*)"\]|([^.[\]]+)/g;

/** A key that holds a dot or a bracket is quoted, as it is in a message. */
export const patternOf = (name: string): string[] =>
  Array.from(name.matchAll(STEP), ([, quoted, plain]) => plain ?? quoted.replace(/\\(.)/g, "$1"));

export function pathOf(place: Place): string {
  const steps = [];
  for (; place.parent; place = place.parent) {
    const plain = typeof place.key === "string" && /^[A-Za-z_]\w*$/.test(place.key);
    steps.push(plain ? `.${place.key}` : `[${JSON.stringify(place.key)}]`);
  }
  return place.key + steps.reverse().join("");
}

export function* leaves(value: unknown, name: string, patterns: string[][]): Generator<[Place, Grid]> {
  const seen = new Map<object, Set<string>>();
  const stack: [Place, unknown][] = [[{ key: name, done: patterns.map(() => 0) }, value]];
  for (let next = stack.pop(); next; next = stack.pop()) {
    const [place, item] = next;
    if (typeof item === "number") yield [place, { cells: [item], shape: [] }];
    if (typeof item !== "object" || !item || seen.get(item)?.has(String(place.done))) continue;
    seen.set(item, (seen.get(item) ?? new Set<string>()).add(String(place.done)));
    const grid = gridOf(item);
    if (grid) yield [place, grid];
    for (const [key, member] of grid ? [] : members(item).reverse()) {
      stack.push([inner(place, key, patterns), member]);
    }
  }
}

function inner(parent: Place, key: Key, patterns: string[][]): Place {
  const done = parent.done.map((count, index) => {
    if (count < 0 || count === patterns[index].length) return count;
    return ["*", String(key)].includes(patterns[index][count]) ? count + 1 : -1;
  });
  return { parent, key, done };
}

// By its tag, since a test runner's sandbox has classes of its own.
const tagOf = (item: unknown): string => Object.prototype.toString.call(item).slice(8, -1);
const isCell = (item: unknown) => item == null || typeof item === "number" || typeof item === "bigint";
const isBytes = (item: object) => Buffer.isBuffer(item) || tagOf(item) === "DataView";
const isTyped = (item: unknown): item is Float64Array => ArrayBuffer.isView(item) && !isBytes(item);

function gridOf(item: object): Grid | undefined {
  if (isTyped(item)) return { cells: item, shape: [item.length] };
  if (!Array.isArray(item)) return undefined;
  const shape = [item.length];
  const seen = new Set<unknown>();
  for (let cells: unknown[] = item; shape.length <= MOST_DIMENSIONS; cells = cells.flat()) {
    if (cells.every(isCell)) return { cells: cells as Cell[], shape };
    const width = (cells[0] as unknown[] | undefined)?.length;
    if (!cells.every((row) => Array.isArray(row) && row.length === width && !seen.has(row))) break;
    for (const row of cells) seen.add(row);
    shape.push(width ?? 0);
  }
  return undefined;
}

function members(item: object): [Key, unknown][] {
  if (isBytes(item)) return [];
  if (Array.isArray(item) || tagOf(item) === "Set") return [...[...(item as unknown[])].entries()];
  if (tagOf(item) !== "Map") return Object.entries(item);
  const entries = [...(item as Map<unknown, unknown>)];
  return entries.map(([key, member]) => [typeof key === "number" ? key : String(key), member]);
}
