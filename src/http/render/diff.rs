//! A unified diff as files of numbered lines, with the words that changed marked.

use std::time::{Duration, Instant};

use similar::{Algorithm, ChangeTag, TextDiff, capture_diff_slices_deadline};

use super::{Element, Node};

/// The rest is counted, and not shown.
const MAX_LINES: usize = 50_000;
/// A browser lays out only the groups of lines that are in view.
const GROUP_LINES: usize = 100;
/// Past this, changed lines are still coloured, but their words are not compared.
const COMPARING: Duration = Duration::from_millis(200);
const MAX_COMPARED_BYTES: usize = 1000;
/// Lines that share less than this were rewritten, not edited.
const MIN_LIKENESS: f32 = 0.5;

#[derive(Default)]
struct File<'a> {
    name: &'a str,
    lines: Vec<Line<'a>>,
    has_hunk: bool,
}

struct Line<'a> {
    /// None for a line about the file, such as a hunk's heading.
    change: Option<ChangeTag>,
    number: Option<u64>,
    text: &'a str,
}

/// One side of a hunk: its next line's number, and how many lines are still to come.
#[derive(Clone, Copy, Default)]
struct Side {
    next: u64,
    left: u64,
}

impl Side {
    /// From `12,3` or `12`.
    fn parse(range: &str) -> Option<Self> {
        let (next, left) = range.split_once(',').unwrap_or((range, "1"));
        Some(Self {
            next: next.parse().ok()?,
            left: left.parse().ok()?,
        })
    }

    fn take(&mut self) -> Option<u64> {
        self.left = self.left.checked_sub(1)?;
        let number = self.next;
        self.next = number.saturating_add(1);
        Some(number)
    }
}

pub fn render(patch: &str) -> Vec<Node> {
    let (mut lines, deadline) = (patch.lines(), Instant::now() + COMPARING);
    let files = parse(lines.by_ref().take(MAX_LINES));
    draw_all(&files, lines.count(), deadline)
}

fn draw_all(files: &[File], left_out: usize, deadline: Instant) -> Vec<Node> {
    let mut root = Element::new("div");
    files.iter().for_each(|file| root.add(draw(file, deadline)));
    if left_out > 0 {
        let warning = format!("{left_out} more lines are not shown.");
        root.add(Element::new("p").with("class", "failure").holding(&warning));
    }
    root.children
}

/// A passage of a file and what replaces it. Its place is unknown, so its lines have no numbers.
pub fn render_edit(old: &str, new: &str) -> Vec<Node> {
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.lines()));
    let deadline = Instant::now() + COMPARING;
    let steps = capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(deadline));
    let changes = steps.iter().flat_map(|step| step.iter_changes(&old, &new));
    let mut lines = changes.map(|change| Line {
        change: Some(change.tag()),
        number: None,
        text: change.value(),
    });
    let file = File {
        lines: lines.by_ref().take(MAX_LINES).collect(),
        ..File::default()
    };
    draw_all(&[file], lines.count(), deadline)
}

/// A hunk's counts tell its lines from a heading: a removed `-- x` looks like one.
fn parse<'a>(patch: impl Iterator<Item = &'a str>) -> Vec<File<'a>> {
    let (mut files, mut file) = (Vec::new(), File::default());
    let (mut old, mut new) = (Side::default(), Side::default());
    for text in patch {
        let is_in_hunk = old.left > 0 || new.left > 0;
        let (sign, rest) = text.split_at_checked(1).unwrap_or_default();
        let (change, number) = match (text.split_once(' '), sign) {
            (Some(("diff", names)), _) => {
                files.push(std::mem::take(&mut file));
                file.name = names.rsplit_once(" b/").map_or(names, |(_, name)| name);
                (old, new) = Default::default();
                continue;
            }
            (Some(("index", _)), _) => continue,
            (Some((mark @ ("---" | "+++"), name)), _) if !is_in_hunk => {
                if file.has_hunk {
                    files.push(std::mem::take(&mut file));
                }
                if name != "/dev/null" {
                    let side = if mark == "---" { "a/" } else { "b/" };
                    file.name = name.strip_prefix(side).unwrap_or(name).trim_end();
                }
                continue;
            }
            (Some(("@@", ranges)), _) => {
                let mut sides = ranges.split(' ').map(|range| Side::parse(range.get(1..)?));
                old = sides.next().flatten().unwrap_or_default();
                new = sides.next().flatten().unwrap_or_default();
                file.has_hunk = true;
                (None, None)
            }
            (_, "-") => (Some(ChangeTag::Delete), old.take()),
            (_, "+") => (Some(ChangeTag::Insert), new.take()),
            (_, " ") => {
                old.take();
                (Some(ChangeTag::Equal), new.take())
            }
            _ => (None, None),
        };
        file.lines.push(Line {
            change,
            number,
            text: if change.is_some() { rest } else { text },
        });
    }
    files.push(file);
    files.retain(|file| !file.name.is_empty() || !file.lines.is_empty());
    files
}

fn draw(file: &File, deadline: Instant) -> Element {
    let count = |tag| {
        let lines = file.lines.iter();
        lines.filter(|line| line.change == Some(tag)).count()
    };
    let mut header = Element::new("header");
    header.add(Element::new("code").holding(file.name));
    header.add(Element::new("ins").holding(&format!("+{}", count(ChangeTag::Insert))));
    header.add(Element::new("del").holding(&format!("−{}", count(ChangeTag::Delete))));
    let mut section = Element::new("section");
    section.add(header);

    let mut rows: Vec<_> = file.lines.iter().map(row).collect();
    for (old, new) in edited_pairs(&file.lines).take_while(|_| Instant::now() < deadline) {
        if let Some(marked) = compare(file.lines[old].text, file.lines[new].text) {
            [rows[old].children, rows[new].children] = marked.map(|row| row.children);
        }
    }
    let mut rows = rows.into_iter().map(Node::Element).peekable();
    while rows.peek().is_some() {
        let mut group = Element::new("div").with("class", "lines");
        group.children.extend(rows.by_ref().take(GROUP_LINES));
        section.add(group);
    }
    section
}

fn row(line: &Line) -> Element {
    let row = match line.change {
        Some(ChangeTag::Insert) => Element::new("ins"),
        Some(ChangeTag::Delete) => Element::new("del"),
        Some(ChangeTag::Equal) => Element::new("div"),
        None => Element::new("small"),
    };
    match line.number {
        Some(number) => row.with("data-line", number).holding(line.text),
        None => row.holding(line.text),
    }
}

/// The places of each removed line and of the added line that stands in for it.
fn edited_pairs(lines: &[Line]) -> impl Iterator<Item = (usize, usize)> {
    let (mut start, mut removed) = (0, 0..0);
    let runs = lines.chunk_by(|one, next| one.change == next.change);
    runs.flat_map(move |run| {
        let places = start..start + run.len();
        start = places.end;
        let before = std::mem::take(&mut removed);
        match run[0].change {
            Some(ChangeTag::Insert) => return before.zip(places),
            Some(ChangeTag::Delete) => removed = places,
            _ => {}
        }
        before.zip(0..0)
    })
}

/// Both lines, each with the words marked that the other lacks.
fn compare(old: &str, new: &str) -> Option<[Element; 2]> {
    if old.len().max(new.len()) > MAX_COMPARED_BYTES {
        return None;
    }
    let diff = TextDiff::from_words(old, new);
    let [mut old, mut new] = [Element::new("del"), Element::new("ins")];
    for change in diff.iter_all_changes() {
        let word = change.value();
        match change.tag() {
            ChangeTag::Delete => old.add(Element::new("mark").holding(word)),
            ChangeTag::Insert => new.add(Element::new("mark").holding(word)),
            ChangeTag::Equal => {
                old.write(word);
                new.write(word);
            }
        }
    }
    (diff.ratio() >= MIN_LIKENESS).then_some([old, new])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Lines that look like a diff's own.
    const TEXT: &str = "((-- a|\\+\\+ b|@@ -1 \\+1 @@|diff --git|index 1|é| x|)\n){0,12}";

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_line_of_a_file_keeps_its_number_and_its_text(old in TEXT, new in TEXT) {
            let diff = TextDiff::from_lines(&old, &new);
            let patch = diff.unified_diff().context_radius(99).header("a/f", "b/f").to_string();
            let files = parse(patch.lines());
            prop_assert_eq!(files.len(), usize::from(old != new));
            for file in files {
                let kept = file.lines.iter().filter(|line| line.change != Some(ChangeTag::Delete));
                let kept: Vec<_> = kept.filter_map(|line| Some((line.number?, line.text))).collect();
                prop_assert_eq!((file.name, kept), ("f", Vec::from_iter((1..).zip(new.lines()))));
            }
        }
    }
}
