import hljs from "highlight.js/lib/common";
import { accent, blue, dim, green, magenta, red, type Style, unstyled, yellow } from "./style.ts";

const scopes: [Style, RegExp][] = [
  [magenta, /^(keyword|selector-tag|doctag|template-tag)$/],
  [green, /^(string|regexp|addition)$/],
  [yellow, /^(number|literal|symbol|bullet)$/],
  [blue, /^(title|section|name|selector-id|selector-class)$/],
  [accent, /^(built_in|type|attr|attribute|variable|template-variable)$/],
  [dim, /^(comment|quote|meta)$/],
  [red, /^deletion$/],
];

const entities: Record<string, string> = { "&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#x27;": "'" };

/** Each line is styled by itself, so that any of them can be shown alone. */
export function highlight(code: string, language: string): string {
  if (!hljs.getLanguage(language)) return code;
  const open: Style[] = [];
  const { value } = hljs.highlight(code, { language, ignoreIllegals: true });
  return value.replace(/<span class="(?:hljs-)?([\w-]*)[^>]*>|<\/span>|[^<\n]+/g, (part, scope?: string) => {
    if (scope !== undefined) open.push(scopes.find(([, names]) => names.test(scope))?.[0] ?? unstyled);
    else if (part === "</span>") open.pop();
    else return (open.at(-1) ?? unstyled)(part.replace(/&[#\w]+;/g, (entity) => entities[entity] ?? entity));
    return "";
  });
}
