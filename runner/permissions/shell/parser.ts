import { setFlagsFromString } from "node:v8";
import { Language, type Node, Parser } from "web-tree-sitter";
import { builtFile } from "../../installation.ts";
import { TooComplex } from "./script.ts";

let loading: Promise<Parser> | undefined;

async function load(): Promise<Parser> {
  // V8's optimising compiler spends up to 500 MiB on the grammar's one huge function, to save microseconds a command.
  setFlagsFromString("--no-wasm-tier-up --no-wasm-dynamic-tiering");
  await Parser.init({ locateFile: () => builtFile("web-tree-sitter.wasm") });
  return new Parser().setLanguage(await Language.load(builtFile("tree-sitter-bash.wasm")));
}

export function shellParser(): Promise<Parser> {
  loading ??= load();
  return loading;
}

/** A tree lives in WebAssembly memory, so it is freed here and no node may outlive `use`. */
export function withTree(parser: Parser, source: string, deadline: number, use: (root: Node) => void): void {
  const tree = parser.parse(source, null, { progressCallback: () => performance.now() > deadline });
  if (!tree) {
    parser.reset();
    throw new TooComplex("takes too long to parse");
  }
  try {
    use(tree.rootNode);
  } finally {
    tree.delete();
  }
}
