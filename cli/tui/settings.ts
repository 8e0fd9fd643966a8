import { z } from "zod";

const Key = z
  .string()
  .regex(
    /^((ctrl|shift|alt)\+)*(\S|f\d\d?|escape|enter|tab|space|backspace|delete|insert|home|end|pageUp|pageDown|up|down|left|right)$/,
    "write a key like ctrl+g, shift+tab or f2",
  );

const Action = z.enum(["submit", "newline", "interrupt", "mode", "unfold", "editor", "suspend", "cancel", "exit"]);
export type Action = z.infer<typeof Action>;

/** The `ui` part of the user's config. */
export const UiSettings = z.strictObject({
  /** Absent, the locale's. */
  language: z.enum(["en", "zh"]).optional(),
  plain: z.boolean().optional(),
  keys: z.partialRecord(Action, Key.or(z.array(Key).min(1).max(8))).optional(),
});
export type UiSettings = z.infer<typeof UiSettings>;
