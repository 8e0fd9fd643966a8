import { expect, test } from "vitest";
import { judge, lines, verdictOf } from "./judging.ts";

const denyBad = { deny: [{ command: "bad thing" }] };

test.each(lines`
  ok && bad thing
  ok | bad thing --more &
  echo "a $(bad thing)"
  echo ´bad thing´
  echo ´echo \´bad thing\´´
  echo §{x:-´bad thing´}
  echo $((1 + $(bad thing)))
  diff <(bad thing) a
  x=$(bad thing)
  export X=$(bad thing)
  x=(a $(bad thing))
  [[ -n $(bad thing) ]]
  [ a || bad thing ]
  ok > $(bad thing)
  (ok; { bad thing; })
  f() { bad thing; }
  if ok; then ! bad thing; fi
  case $(bad thing) in a) ok;; esac
  for a in $(bad thing); do ok; done
  cat <<EOF⏎$(bad thing)⏎EOF
  cat <<EOF⏎ a ´bad thing´⏎EOF
  cat <<EOF | bad thing⏎a⏎EOF
  cat <<EOF && bad thing⏎a⏎EOF
  bash <<'EOF'⏎bad thing⏎EOF
  sh <<< 'bad thing'
  sh - <<EOF⏎bad thing⏎EOF
  b"a"d 'thing'
  \bad th\ing
  $'\x62\141d' thing
  ba\⏎d \⏎ thing
  ok && bad > log thing
  2>/dev/null bad thing
  /opt/bin/bad thing
  A=1 bad thing
  env -i -u A B=1 bad thing
  env -S 'bad thing'
  sudo -u root timeout -k 1 5 nice -n5 nohup bad thing
  command exec bad thing
  time A=1 bad thing
  time { bad thing; }
  ls | xargs -0 -n 1 bad thing
  find . -name a -exec ok {} \; -exec bad thing {} +
  bash -euo pipefail -c 'ok; sh -c "bad thing"'
  bash -c "bad thing $x"
  eval bad "'thing'"
  trap 'bad thing' EXIT
  git -c 'alias.x=!bad thing' x
`)("a deny rule sees %j", async (command) => expect(await verdictOf(command, "auto", denyBad)).toBe("deny"));

test.each(lines`
  echo bad thing
  echo '$(bad thing)' "\$(bad thing)" # ; bad thing
  cat <<'EOF' > notes⏎$(bad thing)⏎EOF
  git commit -m "$(cat <<'EOF'⏎Don't run ´bad thing´⏎EOF⏎)"
  bad things
  command -v bad thing
  for i in 1 2; do echo $((i + 1)) "§{HOME}/$i" {a,b}; done
  case $x in a|b*) ok;; *) ok;; esac
  if [ -f a ] && [[ $x =~ ^(a|b)$ ]]; then . venv/bin/activate; fi
  python3 - <<EOF⏎print("$HOME")⏎EOF⏎bash run.sh 2>&1 | tail -n 5
`)("a deny rule leaves %j alone", async (command) => expect(await verdictOf(command, "auto", denyBad)).toBe("allow"));

test.each(lines`
  $program thing
  $(echo bad) thing
  {bad,thing}
  /opt/b?d thing
  echo 'unclosed
  echo a | sh
  sh -c "$x"
  eval "$x"
  source <(ok)
  timeout $x ok
  env --unheard-of ok
  xargs -I% sh -c 'ok %'
  alias ok=bad
  ls⏎\bad thing
  ls⏎\⏎bad thing
  ls \ # ; bad thing
  echo §{x#$(bad thing)}
  cat <<-EOF⏎	$(bad thing)⏎	EOF
  cat <<EOF⏎ EOF⏎echo '⏎EOF⏎bad thing⏎'
`)("%j cannot be known, so nothing but auto mode allows it", async (command) => {
  expect(await verdictOf(command, "auto")).toBe("allow");
  expect(await verdictOf(command, "auto", denyBad)).toBe("ask");
  expect(await verdictOf(command, "default", { allow: [{ command: "*" }, { tool: "bash" }] })).toBe("ask");
  expect(await verdictOf(command, "read-only")).toBe("deny");
});

test.each(["bad $x", "bad th{i,a}ng", "ls | xargs bad"])("%j may expand to what is denied", async (command) =>
  expect(await verdictOf(command, "auto", denyBad)).toBe("ask"),
);

test.each(lines`
  ls -la src/*.ts && cat a | head -n 5 2>/dev/null
  cd src; /usr/bin/grep -rn "a|b" . 2>&1 | sort -u | uniq -c | wc -l
  git status --short && git -C sub --no-pager log --oneline -5 && git diff HEAD@{1} -- a
  git branch -a; git stash list; git config --get user.name
  sed -n '1,20p;/end/p' a; sed 's/a[0-9]/b/g' a
  rg -n --pretty --glob '*.ts' a
  find . -name '*.ts' -exec grep -l a {} + | xargs wc -l
  for f in *.md; do echo "$f"; head -1 "$f"; done
  [ -f a ] && LC_ALL=C timeout 5 bash -c 'wc -l < a'
  env; node --version; printf '%s\n' a
`)("%j is read-only", async (command) => expect(await verdictOf(command, "read-only")).toBe("allow"));

test.each(lines`
  ls > a
  ls >& a
  { ls; } >> a
  echo $(> a)
  cat <<EOF > a⏎text⏎EOF
  cat < /dev/tcp/localhost/1
  sed -i s/a/b/ a
  sed -n p a --in-place
  sed 's/a/b/w out' a
  sed '1e ls' a
  sed -n p *
  find . -delete
  find . -fprint a
  find . -exec rm {} +
  find . -exec ls {} + -delete
  find . $x
  rg --pre=./x a
  sort -uo a b
  sort --out=a b
  sort 2>/dev/null -o a
  ls | xargs sort
  uniq a b
  git diff --output=a
  git grep -Ovim a
  git -c core.pager=x log
  git branch new
  git config user.name a
  git stash
  ./ls
  ./env ls
  sudo ls
  PATH=. ls
  PATH=.; ls
  export PATH=.; ls
  for PATH in .; do ls; done
  env LD_PRELOAD=a.so ls
  BASH_ENV=a bash -c ls
  printf -v PATH .
  ls() { ls; }
  echo §{x@P}
  echo $((x))
  [[ $x -eq 1 ]]
  awk 1 a
  constructor
`)("%j is not read-only", async (command) => {
  expect([await verdictOf(command, "read-only"), await verdictOf(command, "default")]).toEqual(["deny", "ask"]);
});

test.each(lines`
  git push --force
  git push origin main -uf
  git push --force-with-lease=main origin
  git push --force-w
  git push origin +main
  git push --mirror
  git push > log --force
  git -C a -c b=c push -f
  git -c remote.origin.push=+main push
  git -c alias.p=push p -f
  git push origin --delete a
  git push origin :a
  npm --registry r publish
  yarn npm publish
  cargo +nightly publish
  python3 -m twine upload dist/*
  ./mvnw clean deploy
  docker image push a
  gh repo delete a
`)("%j is on the built-in list, whatever wide rule allows", async (command) => {
  const allow = [{ tool: "bash" }, { command: "*" }, { command: "git push *" }];
  expect(await verdictOf(command, "auto", { allow })).toBe("deny");
});

test.each(lines`
  git push -u origin fix --follow-tags
  git push origin HEAD:main
  git commit -m "push --force"
  npm run publish
  npm publish --dry-run
`)("%j is not on the built-in list", async (command) => expect(await verdictOf(command, "auto")).toBe("allow"));

test("a rule that names a built-in entry lifts that entry alone", async () => {
  const policy = { allow: [{ command: "git push --force-with-lease *" }] };
  expect(await verdictOf("git -C a push --force-with-lease origin", "default", policy)).toBe("allow");
  expect(await verdictOf("git push --force origin", "auto", policy)).toBe("deny");
  expect(await verdictOf("git push --force-with-lease origin :a", "auto", policy)).toBe("deny");
  expect(await verdictOf("ls\n\\git push -f", "auto")).toBe("ask");
});

test.each([
  ["npm test", "allow"],
  ["cd a && CI=1 timeout 60 npm test -- $file | tail", "allow"],
  ["npm test && npm install", "ask"],
  ["npm test $(npm install)", "ask"],
  ["npm tests", "ask"],
  ["./npm test", "ask"],
  ["sudo npm test", "ask"],
  ["NODE_OPTIONS=-r./a npm test", "ask"],
  ["npm test > log", "ask"],
])("under a rule that allows `npm test *`, %j is %s", async (command, verdict) =>
  expect(await verdictOf(command, "default", { allow: [{ command: "npm test *" }] })).toBe(verdict),
);

test("input to a background shell is judged as a command, and is never read-only", async () => {
  const policy = { deny: [{ tool: "bash", command: "bad thing" }] };
  const verdicts = ["bad thing\n", "bad th", "y\n"].map((input) => verdictOf(input, "auto", policy, "write_stdin"));
  expect(await Promise.all(verdicts)).toEqual(["deny", "ask", "allow"]);
  expect(await verdictOf("ls\n", "read-only", {}, "write_stdin")).toBe("deny");
});

test.each([
  ["longer than", `echo ${"a".repeat(1 << 20)}`],
  ["words", `echo ${"a ".repeat(50_000)}`],
  ["nested", `${"echo $(".repeat(500)}a${")".repeat(500)}`],
  ["wrapped", `${"eval ".repeat(20)}a`],
])("a command past a limit is refused: %s", async (limit, command) => {
  const { verdict, reason } = await judge({ tool: "bash", effect: "execute", subject: { command } }, "auto");
  expect([verdict, reason]).toEqual(["deny", expect.stringContaining(limit)]);
});
