//! Codex and OpenClaw can read an attached file only by a command, so the plainest of those need
//! no approval.

/// Whether `command` only prints one file under `directory`.
pub fn is_read(command: &str, directory: &str) -> bool {
    // Quotes only join words, so a command that passes without them is harmless with them.
    let command = command.replace(['\'', '"', '\\'], "");
    let Some((program, name)) = command.trim().split_once(&format!(" {directory}/")) else {
        return false;
    };
    let is_plain = |text: &str, more: &str| {
        text.chars()
            .all(|it| it.is_alphanumeric() || "._-/".contains(it) || more.contains(it))
    };
    let is_count = |word: &str| word.trim_start_matches(['-', '+']).parse::<u64>().is_ok();
    let only_prints = match program.split(' ').collect::<Vec<_>>()[..] {
        ["cat" | "file" | "head" | "tail" | "wc"] => true,
        ["cat", "-n"] | ["nl", "-ba"] | ["wc", "-l" | "-c"] => true,
        ["head" | "tail", count] | ["head" | "tail", "-n" | "-c", count] => is_count(count),
        ["sed", "-n", lines] => lines
            .strip_suffix('p')
            .is_some_and(|it| it.split(',').all(is_count)),
        _ => false,
    };
    only_prints
        && directory.starts_with('/')
        && is_plain(directory, " ")
        && is_plain(name, "")
        && !name.split('/').any(|part| part == "..")
}

/// The same for a command as Codex reports it. The model can name any program as the shell.
pub fn is_wrapped_read(wrapped: &str, directory: &str) -> bool {
    let [shell, "-lc" | "-c", command] = wrapped.splitn(3, ' ').collect::<Vec<_>>()[..] else {
        return false;
    };
    let shell = shell.strip_prefix("/usr").unwrap_or(shell);
    matches!(shell, "/bin/bash" | "/bin/sh" | "/bin/zsh") && is_read(command, directory)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_read_of_one_attached_file_passes() {
        for read in [
            "cat /in/1/a.log",
            "sed -n '1,200p' \"/in/a\"",
            "tail -n 50 /in/a",
        ] {
            assert!(
                is_wrapped_read(&format!("/bin/bash -lc '{read}'"), "/in"),
                "{read}"
            );
            assert!(!is_wrapped_read(&format!("./bash -lc '{read}'"), "/in"));
        }
        for other in [
            "cat /in/a; rm b",
            "cat /in/a\nrm",
            "cat /in/a .env",
            "cat .env /in/a",
            "cat /in/.'.'/key",
            "cat /in/$(id)",
            "cat /inner/a",
            "cat /in/a>b",
            "sed -n 1wbp /in/a",
            "sed -i 1p /in/a",
            "rm /in/a",
        ] {
            assert!(!is_read(other, "/in"), "{other}");
        }
    }
}
