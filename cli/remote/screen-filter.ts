const ESC = "\x1b";
/** After ESC, these start DCS, SOS, OSC, PM and APC, and the title of screen and tmux. */
const STRING_STARTS = "PX]^_k";
const STRING_ENDS = "\x07\x18\x1a\x9c";

/**
 * A sandbox may draw on the screen, but gets no further: the string sequences that reach the clipboard, the title, files
 * or a terminal's own extensions are dropped, and so are the 8-bit controls that could spell them.
 */
export function screenFilter(): (text: string) => string {
  let state: "text" | "escape" | "string" = "text";
  return (text) => {
    let shown = "";
    for (const character of text) {
      if (character === ESC) state = "escape";
      else if (state === "string") state = STRING_ENDS.includes(character) ? "text" : state;
      else if (character >= "\x7f" && character <= "\x9f") continue;
      else if (state === "text" || character < " ") shown += character;
      else if (STRING_STARTS.includes(character)) state = "string";
      else {
        // ESC \ ends a string. Some terminals skip a wide character after ESC, and would take the next for its own.
        if (character !== "\\") shown += character < "\x7f" ? ESC + character : character;
        state = "text";
      }
    }
    return shown;
  };
}
