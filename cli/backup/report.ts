import type { Contents } from "../../control-plane/backup/contents.ts";
import { counted } from "../output/units.ts";

export const describeContents = ({ rows, blobs }: Contents) =>
  `${counted(rows.get("sessions") ?? 0, "session")}, ${counted(rows.get("events") ?? 0, "event")} and ${counted(blobs, "stored file")}`;
