//! `--help`, with the commands grouped by task. clap has headings only for options.

use std::fmt::Write;

use clap::Command;
use clap::builder::StyledStr;

const GROUPS: [(&str, &str); 6] = [
    ("Work with an agent", "run diff undo handoff commands open"),
    ("Answer it", "approvals approve deny answer rules"),
    (
        "Keep track",
        "sessions tail interrupt terminate projects usage",
    ),
    ("Automate", "schedules workflows"),
    (
        "Set up",
        "demo init service server import sandbox config completions man",
    ),
    (
        "Look after the daemon",
        "status agents doctor audit reload restart backup",
    ),
];

pub fn grouped(command: Command) -> Command {
    let (header, literal) = {
        let styles = command.get_styles();
        (*styles.get_header(), *styles.get_literal())
    };
    let mut template = StyledStr::from("{about-with-newline}\n{usage-heading} {usage}\n");
    for (heading, names) in GROUPS {
        let _ = writeln!(template, "\n{header}{heading}:{header:#}");
        for listed in names
            .split(' ')
            .filter_map(|name| command.find_subcommand(name))
        {
            let (name, about) = (listed.get_name(), listed.get_about());
            let about = about.map(ToString::to_string).unwrap_or_default();
            let _ = writeln!(template, "  {literal}{name:<13}{literal:#}{about}");
        }
    }
    let _ = write!(
        template,
        "\n{header}Options:{header:#}\n{{options}}{{after-help}}"
    );
    command.help_template(template)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_command_is_in_a_group() {
        let mut command = grouped(crate::cli::Cli::command());
        let help = command.render_help().to_string();
        let shown = command.get_subcommands().filter(|one| !one.is_hide_set());
        for name in shown.map(Command::get_name).filter(|&name| name != "help") {
            assert!(help.contains(&format!("\n  {name} ")), "{name}");
        }
    }
}
