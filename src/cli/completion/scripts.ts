import bash from "./hyve.bash" with { type: "text" };
import fish from "./hyve.fish" with { type: "text" };
import zsh from "./hyve.zsh" with { type: "text" };

export const SCRIPTS = { bash, zsh, fish };
