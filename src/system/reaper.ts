/**
 * One small shell that outlives Hyve by a moment. It is told of each process group and temporary
 * directory, and when its input ends, however Hyve ended, it clears those that remain. It also
 * sends signals, which Deno refuses to do under a list in `--allow-run`.
 */
const SCRIPT = `
trap '' INT TERM HUP
groups=' ' directories='
'
while IFS=' ' read -r verb item; do
  case $verb in
    +group) groups="$groups$item " ;;
    -group) groups="\${groups%% "$item" *} \${groups#* "$item" }" ;;
    +directory) directories="$directories$item
" ;;
    -directory) directories="\${directories%%"$item
"*}\${directories#*"$item
"}" ;;
    *) kill -s "$verb" -- "-$item" ;;
  esac
done
for group in $groups; do kill -s TERM -- "-$group"; done
for _ in 1 2 3 4 5 6 7 8 9 10; do
  alive=
  for group in $groups; do kill -s 0 -- "-$group" && alive=1; done
  [ -n "$alive" ] || break
  sleep 0.1
done
for group in $groups; do kill -s KILL -- "-$group"; done
printf %s "$directories" | while IFS= read -r item; do [ -z "$item" ] || rm -rf -- "$item"; done
`;

let input: WritableStreamDefaultWriter<Uint8Array> | undefined;

/** Starts the reaper ahead of a child, so that the child is unknown to it for the least time. */
export function startReaper(): WritableStreamDefaultWriter<Uint8Array> {
  if (input) return input;
  const reaper = new Deno.Command("/bin/sh", {
    args: ["-c", SCRIPT, "hyve-reaper"],
    cwd: "/",
    clearEnv: true,
    env: { PATH: `${Deno.env.get("PATH") ?? ""}:/usr/bin:/bin` },
    stdin: "piped",
    stdout: "null",
    stderr: "null",
    detached: true,
  }).spawn();
  reaper.unref();
  return input = reaper.stdin.getWriter();
}

/** Has the group or directory cleared if Hyve ends first. The result calls that off. */
export function reapOnExit(what: "group" | "directory", item: string | number): () => void {
  if (String(item).includes("\n")) return () => {};
  let watched = true;
  send(`+${what} ${item}`);
  return () => {
    if (watched) send(`-${what} ${item}`);
    watched = false;
  };
}

export function signalGroup(group: number, signal: "TERM" | "KILL"): void {
  send(`${signal} ${group}`);
}

function send(line: string): void {
  // If someone has killed the reaper, the next message starts another.
  startReaper().write(new TextEncoder().encode(`${line}\n`)).catch(() => input = undefined);
}
