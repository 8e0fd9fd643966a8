import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

const folders = () => (process.env.PATH ?? "").split(delimiter);

export const findProgram = (name: string) =>
  folders()
    .map((folder) => join(folder, name))
    .find(existsSync);

/** Adds folders last, so that they never hide a program that the user chose. */
export function extendPath(...more: string[]) {
  process.env.PATH = [...new Set([...folders(), ...more])].join(delimiter);
}
