// One copy of the code serves both module systems, so `instanceof` holds across them.
export * from "./index.js";
