import { t } from "../language.ts";
import { shortPath } from "../view/banner.ts";
import { modes } from "../view/status.ts";
import type { SlashCommand } from "./list.ts";

export const status: SlashCommand = {
  name: "status",
  about: () => t("This session, and where it runs", "当前会话及其运行位置"),
  run({ attachment, transcript, options, tree, mode, modelName }) {
    const { session, summary, dialogue } = attachment ?? {};
    transcript.facts([
      [t("Session", "会话"), session ? `${session.id} · ${summary?.status}` : t("none yet", "尚未开始")],
      [t("Title", "标题"), session?.title],
      [t("Runs on", "运行于"), options.remote ?? t("this machine", "本机")],
      [t("Owner", "所有者"), options.remote && session && `${session.owner} · ${session.project}`],
      [t("Runner", "执行器"), options.remote && dialogue?.run?.runner],
      [t("Directory", "目录"), tree && shortPath(tree.root)],
      [t("Model", "模型"), modelName],
      [t("Mode", "模式"), `${mode} · ${modes()[mode].meaning}`],
      [t("Image", "镜像"), summary?.image_digest],
    ]);
  },
};
