import ignore, { type Ignore } from "ignore";
import { toTreePath } from "../../../protocol/tree-paths.ts";

const BYTE_ORDER_MARK = toTreePath("\ufeff");
const matcher = () => ignore({ ignorecase: false, allowRelativePaths: true });

/** One .gitignore file. `prefix` is its folder, with a closing slash unless it is the root. */
interface Layer {
  prefix: string;
  patterns: Ignore;
}

/** The .gitignore files in force in one folder, innermost first. Like git, they match bytes. */
export class IgnoreRules {
  static readonly none = new IgnoreRules([]);
  /** Nothing inside an ignored folder can be taken back. */
  static readonly everything = new IgnoreRules([]);

  private constructor(private readonly layers: readonly Layer[]) {}

  with(prefix: string, text: string | null): IgnoreRules {
    if (!text || this === IgnoreRules.everything) return this;
    const patterns = matcher().add(text.startsWith(BYTE_ORDER_MARK) ? text.slice(BYTE_ORDER_MARK.length) : text);
    return new IgnoreRules([{ prefix, patterns }, ...this.layers]);
  }

  /** A folder's path ends with a slash. */
  ignores(path: string): boolean {
    for (const { prefix, patterns } of this.layers) {
      const { ignored, unignored } = patterns.test(path.slice(prefix.length));
      if (ignored || unignored) return ignored;
    }
    return this === IgnoreRules.everything;
  }

  /** The rules that a subfolder inherits. */
  inside(folder: string): IgnoreRules {
    if (this.ignores(folder)) return IgnoreRules.everything;
    return new IgnoreRules(this.layers.map((layer) => admitting(layer, folder)));
  }
}

/** An inner file took back a folder that this layer ignores, so the layer must not ignore its files for being in it. */
function admitting(layer: Layer, folder: string): Layer {
  const relative = folder.slice(layer.prefix.length);
  if (!layer.patterns.ignores(relative)) return layer;
  const anyFolderThisDeep = relative.replace(/[^/]+/g, "*");
  return { prefix: layer.prefix, patterns: matcher().add(layer.patterns).add(`!/${anyFolderThisDeep}`) };
}
