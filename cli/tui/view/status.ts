import { visibleWidth } from "@earendil-works/pi-tui";
import { formatCost, MICROS } from "../../../protocol/money.ts";
import type { PermissionMode } from "../../../protocol/policy.ts";
import { modeMeanings } from "../../../protocol/remarks.ts";
import type { App } from "../app.ts";
import { keyName } from "../input/keys.ts";
import { t } from "../language.ts";
import { accent, blue, dim, green, type Style, unstyled, yellow } from "./style.ts";
import { clip, oneLine, tokens } from "./text.ts";

const NEARLY_FULL = 80;

export const modes = (): Record<PermissionMode, { style: Style; meaning: string }> => ({
  default: { style: unstyled, meaning: modeMeanings().default },
  "accept-edits": { style: green, meaning: modeMeanings()["accept-edits"] },
  auto: { style: yellow, meaning: modeMeanings().auto },
  "read-only": { style: blue, meaning: modeMeanings()["read-only"] },
});

const placeOf = ({ options: { remote } }: App) => (remote ? new URL(remote).host : t("local", "本地"));

function contextOf({ attachment }: App): string {
  const used = attachment?.dialogue.context;
  const size = attachment?.dialogue.run?.context_tokens;
  if (!used) return "";
  if (!size) return dim(t(`${tokens(used)} context`, `上下文 ${tokens(used)}`));
  const percent = Math.round((100 * used) / size);
  const text = t(`${percent}% of ${tokens(size)}`, `上下文 ${percent}% / ${tokens(size)}`);
  return percent >= NEARLY_FULL ? yellow(text) : dim(text);
}

const rounded = (micros: number) => formatCost(micros < MICROS / 100 ? micros : Math.round(micros / 10_000) * 10_000);

/** The mode, or a passing hint, on the left. On a narrow screen the key's name gives way first, then the model's. */
export function statusLine(app: App, hint: string, width: number): string {
  const { attachment, mode, modelName } = app;
  const cost = attachment?.summary.cost_micros;
  const facts = [
    contextOf(app),
    cost ? dim(`${t("cost", "费用")} ${rounded(cost)}`) : "",
    attachment?.isOffline ? yellow(t("reconnecting…", "正在重连…")) : dim(placeOf(app)),
  ].filter(Boolean);
  const left = hint || (app.isChat ? accent(t("chat, no tools", "聊天，无工具")) : modes()[mode].style(mode));
  const rest = facts.join(dim(" · "));
  const room = width - visibleWidth(left) - visibleWidth(rest) - 8;
  const right = modelName && room > 5 ? `${dim(`${oneLine(modelName, room)} · `)}${rest}` : rest;
  const gap = width - 3 - visibleWidth(left) - visibleWidth(right);
  const key = hint || app.isChat ? "" : ` (${keyName("mode")})`;
  const middle = gap > key.length + 1 ? dim(key) + " ".repeat(gap - key.length) : " ".repeat(Math.max(2, gap));
  return clip(`  ${left}${middle}${right}`, width);
}
