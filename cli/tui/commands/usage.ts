import { formatCost } from "../../../protocol/money.ts";
import { t } from "../language.ts";
import type { SlashCommand } from "./list.ts";

const grouped = (count: number) => count.toLocaleString("en");

export const usage: SlashCommand = {
  name: "usage",
  about: () => t("Tokens and cost of this session", "本会话的 token 用量和费用"),
  async run(app) {
    const { usage, cost_micros } = await app.session();
    const { context = 0, run } = app.attachment?.dialogue ?? {};
    app.transcript.facts([
      [t("Input", "输入"), `${grouped(usage.input_tokens)} · ${t("cached", "缓存")} ${grouped(usage.cached_tokens)}`],
      [
        t("Output", "输出"),
        `${grouped(usage.output_tokens)} · ${t("reasoning", "推理")} ${grouped(usage.reasoning_tokens)}`,
      ],
      [t("Context", "上下文"), `${grouped(context)}${run?.context_tokens ? ` / ${grouped(run.context_tokens)}` : ""}`],
      [
        t("Cost", "费用"),
        cost_micros === null
          ? t("unknown: the model has no entry under prices", "未知：prices 中没有此模型")
          : formatCost(cost_micros),
      ],
    ]);
  },
};
