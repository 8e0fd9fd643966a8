import { KeyRound, Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import { t } from "../../../../protocol/language.ts";
import type { Token } from "../../../../protocol/team.ts";
import { useLoaded } from "../api/hooks.ts";
import { client } from "../api/server.ts";
import { type Page, Sheet, type Visitor } from "../shell/page.tsx";
import { Button, Field, Tick } from "../ui/controls.tsx";
import { Await, Badge, Empty } from "../ui/feedback.tsx";
import { FormDialog, type Typed } from "../ui/form.tsx";
import { ago, moment } from "../ui/format.ts";
import { type Column, Table } from "../ui/table.tsx";

function tokenFrom(typed: Typed) {
  const projects = typed("projects")
    .split(/[\s,]+/)
    .filter(Boolean);
  return {
    label: typed("label"),
    kind: typed("runner") ? ("runner" as const) : ("user" as const),
    user: typed("user") || undefined,
    projects: projects.length > 0 ? projects : undefined,
    read_only: Boolean(typed("read_only")),
    seconds: Number(typed("days")) * 86_400,
  };
}

function Tokens({ me }: Visitor) {
  const listed = useLoaded((signal) => client.call("GET /v1/tokens", { signal }));
  const [issued, setIssued] = useState<string>();
  async function create(typed: Typed) {
    setIssued((await client.call("POST /v1/tokens", { body: tokenFrom(typed) })).token);
    listed.reload();
  }
  function revoke({ id: token, label }: Token) {
    const title = t(`Revoke ${label}`, `吊销 ${label}`);
    return (
      <FormDialog
        opener={<Button look="quiet" icon={Trash2} aria-label={title} />}
        title={title}
        action={t("Revoke", "吊销")}
        isDangerous
        onSubmit={() => client.call("DELETE /v1/tokens/{token}", { token }).then(listed.reload)}
      >
        <p>
          {t(
            "Whatever uses it is refused from now on. The tokens, schedules and webhooks made with it stop too.",
            "使用它的请求将立即被拒绝。用它创建的令牌、定时任务和 Webhook 也将停止。",
          )}
        </p>
      </FormDialog>
    );
  }
  const columns: Column<Token>[] = [
    {
      title: t("Label", "标签"),
      kind: "main",
      cell: ({ id, label, kind, read_only, projects }) => (
        <>
          <b>{label}</b> {kind === "runner" && <Badge>{t("Runner", "执行器")}</Badge>}{" "}
          {read_only && <Badge>{t("Read only", "只读")}</Badge>}{" "}
          {id === me.token.id && <Badge tone="live">{t("This browser", "此浏览器")}</Badge>}
          <small>{projects?.join(", ") ?? t("All projects", "所有项目")}</small>
        </>
      ),
    },
    { title: t("User", "用户"), cell: ({ user }) => user },
    { title: t("Made", "创建于"), kind: "number", cell: ({ created_at }) => ago(created_at) },
    { title: t("Expires", "到期"), kind: "number", cell: ({ expires_at }) => moment(expires_at) },
    { title: t("Actions", "操作"), kind: "actions", cell: revoke },
  ];
  const title = t("New token", "新建令牌");
  const actions = (
    <FormDialog
      opener={
        <Button look="primary" icon={Plus}>
          {title}
        </Button>
      }
      title={title}
      action={t("Create", "创建")}
      onSubmit={create}
    >
      <Field name="label" label={t("Label", "标签")} isRequired autoFocus />
      {me.admin && <Field name="user" label={t("User", "用户")} placeholder={me.name} />}
      <Field name="projects" label={t("Projects", "项目")} placeholder={t("All projects", "所有项目")} />
      <Field
        name="days"
        label={t("Days it lasts", "有效天数")}
        defaultValue="90"
        inputMode="numeric"
        pattern="\d+"
        isRequired
      />
      <Tick name="read_only">{t("Read only", "只读")}</Tick>
      {me.admin && <Tick name="runner">{t("For a runner", "供执行器使用")}</Tick>}
    </FormDialog>
  );
  return (
    <Sheet
      title={t("Tokens", "令牌")}
      about={t("For the command, scripts and runners.", "供命令行、脚本和执行器使用。")}
      actions={actions}
    >
      {issued && (
        <div className="card issued" role="status">
          <b>{t("Copy the token now. It is not shown again.", "请立即复制令牌，它不会再次显示。")}</b>
          <code>{issued}</code>
        </div>
      )}
      <Await loaded={listed}>
        {({ tokens }) =>
          tokens.length > 0 ? (
            <Table label={t("Tokens", "令牌")} columns={columns} rows={tokens.toReversed()} keyOf={({ id }) => id} />
          ) : (
            <Empty icon={KeyRound}>{t("No tokens yet.", "还没有令牌。")}</Empty>
          )
        }
      </Await>
    </Sheet>
  );
}

export const tokens: Page = {
  path: "/tokens",
  View: Tokens,
  menu: { label: () => t("Tokens", "令牌"), icon: KeyRound, group: "manage" },
  isFor: ({ me, about }) => !about.local && !me.token.projects,
};
