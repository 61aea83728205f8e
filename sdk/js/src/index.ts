export type { Execution, Finding, Report, Status } from "./client.js";
export { Client, DaemonUnavailable, RaebyesError } from "./client.js";
export type { EnforcedOptions, RaebyesOptions } from "./enforcing.js";
export { Raebyes } from "./enforcing.js";
export type { Breach, VarianceOptions, VarianceReport } from "./judging.js";
export { variance } from "./judging.js";
export type { Mode } from "./spasm.js";
export { EnforcedError } from "./spasm.js";
