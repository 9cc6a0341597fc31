export function installTestTools(): Promise<string> {
  return Promise.resolve(`${Deno.env.get("HOME")}/.cache/hyve/tools`);
}
