import type { Detector } from "./toolchain.ts";

// Both languages' images keep their caches in the image, which a sandbox cannot write to.

export const go: Detector = (folder) => {
  const file = folder.find("go.work", "go.mod");
  if (!file) return undefined;
  const version = folder.match(file, /^toolchain go(1\.\d{1,3})/m) ?? folder.match(file, /^go (1\.\d{1,3})/m);
  return {
    name: "Go",
    image: `golang:${version ?? 1}`,
    setup: "go env -w GOMODCACHE=$HOME/go/pkg/mod && go mod download",
    check: "go test ./...",
  };
};

export const rust: Detector = (folder) => {
  if (!folder.find("Cargo.toml")) return undefined;
  const pinned = folder.find("rust-toolchain.toml", "rust-toolchain");
  const version = pinned && folder.match(pinned, /^(?:channel ?= ?["'])?(1\.\d{1,3}(?:\.\d{1,2})?)/m);
  const cargo = "CARGO_HOME=~/.cargo cargo";
  const locked = folder.find("Cargo.lock") ? " --locked" : "";
  return { name: "Rust", image: `rust:${version ?? 1}`, setup: `${cargo} fetch${locked}`, check: `${cargo} test` };
};

export const make: Detector = (folder) => {
  const file = folder.find("GNUmakefile", "Makefile", "makefile");
  if (!file) return undefined;
  const target = folder.match(file, /^(test)[ \t]*:(?!=)/m) ?? folder.match(file, /^(check)[ \t]*:(?!=)/m);
  return { name: "Make", shipped: "drydock/sandbox", check: target ? `make ${target}` : "make" };
};
