// A process of its own that takes a breach to the daemon: Node has no way to wait for a socket in place.

import { readFileSync } from "node:fs";
import { Client } from "./client.js";

new Client(process.argv[2]).request("enforced", JSON.parse(readFileSync(0, "utf8")));
