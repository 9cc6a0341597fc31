/**
 * Whether Hyve was started with SIGHUP ignored, as by nohup. Deno forgets that at its first signal
 * listener, so call this before. A child inherits the setting, and tries it on itself.
 */
export async function ignoresHangup(): Promise<boolean> {
  try {
    const probe = new Deno.Command("/bin/sh", { args: ["-c", "kill -s HUP $$"], clearEnv: true });
    return (await probe.spawn().status).success;
  } catch {
    return false; // With no shell, a hangup keeps its usual meaning.
  }
}
