import { cpus, loadavg, totalmem } from "node:os";
import { commandSpeed } from "./command.ts";
import { consoleSpeed } from "./console.ts";
import { extensions } from "./extensions.ts";
import { fanout } from "./fanout.ts";
import { footprint } from "./footprint.ts";
import { kubernetes, measureInCluster } from "./kubernetes.ts";
import { longSession } from "./long.ts";
import { proxy } from "./proxy.ts";
import { race } from "./race.ts";
import { repair } from "./repair.ts";
import { Report } from "./report.ts";
import { manySandboxes } from "./sandboxes.ts";
import { codeSearchSuite } from "./search.ts";
import { setupCache } from "./setup.ts";
import { takeover } from "./takeover.ts";
import { terminal } from "./terminal.ts";
import { largeTrees } from "./tree.ts";
import { wide } from "./wide.ts";

const suites: Record<string, (report: Report) => Promise<void>> = {
  race,
  memory: footprint,
  tree: largeTrees,
  command: commandSpeed,
  proxy,
  long: longSession,
  terminal,
  console: consoleSpeed,
  setup: setupCache,
  search: codeSearchSuite,
  repair,
  extensions,
  takeover,
  fanout,
  sandboxes: manySandboxes,
  wide,
  kubernetes,
};

if (process.argv[2] === "--in-cluster") await measureInCluster(process.argv[3]).then(() => process.exit());

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(suites);
const unknown = chosen.find((name) => !suites[name]);
if (unknown) throw new Error(`There is no suite named ${unknown}. Choose from: ${Object.keys(suites).join(", ")}.`);

const memory = Math.round(totalmem() / 2 ** 30);
console.log(
  `${cpus().length} cores (${cpus()[0].model}), ${memory} GiB, Node ${process.version}, load ${loadavg()[0].toFixed(1)}\n`,
);
for (const name of chosen) {
  const report = new Report(name);
  await suites[name](report).catch((error) => {
    console.error(`The suite ${name} failed.`, error);
    process.exitCode = 1;
  });
  report.print();
}
