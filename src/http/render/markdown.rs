//! CommonMark with GitHub's tables, tasks and strikethrough. Raw HTML stays text, and an image
//! becomes a link, so that a reply can make the browser neither run nor fetch anything.

use pulldown_cmark::{
    Alignment, CodeBlockKind, Event, HeadingLevel, LinkType, Options, Parser, Tag,
};
use url::Url;

use super::{Element, Node};

/// Elements nested deeper than this are left out, and their text goes to the deepest one.
const MAX_DEPTH: usize = 32;
const OPTIONS: Options = Options::ENABLE_TABLES
    .union(Options::ENABLE_TASKLISTS)
    .union(Options::ENABLE_STRIKETHROUGH);

pub fn render(text: &str) -> Vec<Node> {
    let (mut current, mut ancestors) = (Element::new("div"), Vec::new());
    let (mut table, mut left_out) = (Table::default(), 0);
    for event in Parser::new_ext(text, OPTIONS) {
        match event {
            Event::Start(_) if ancestors.len() == MAX_DEPTH => left_out += 1,
            Event::End(_) if left_out > 0 => left_out -= 1,
            Event::Start(tag) => {
                ancestors.push(std::mem::replace(&mut current, element(tag, &mut table)));
            }
            Event::End(_) => {
                if let Some(parent) = ancestors.pop() {
                    let child = std::mem::replace(&mut current, parent);
                    current.add(child);
                }
            }
            Event::Code(text) => current.add(Element::new("code").holding(&text)),
            Event::SoftBreak | Event::HardBreak => current.add(Element::new("br")),
            Event::Rule => current.add(Element::new("hr")),
            Event::TaskListMarker(done) => current.add(task_box(done)),
            Event::Text(text)
            | Event::Html(text)
            | Event::InlineHtml(text)
            | Event::InlineMath(text)
            | Event::DisplayMath(text)
            | Event::FootnoteReference(text) => current.write(&text),
        }
    }
    current.children
}

/// Where the next cell stands.
#[derive(Default)]
struct Table {
    alignments: Vec<Alignment>,
    column: usize,
    is_in_head: bool,
}

fn element(tag: Tag, table: &mut Table) -> Element {
    match tag {
        Tag::Paragraph => Element::new("p"),
        Tag::HtmlBlock => Element::new("p").with("class", "plain"),
        // The page has the first two levels.
        Tag::Heading { level, .. } => Element::new(match level {
            HeadingLevel::H1 => "h3",
            HeadingLevel::H2 => "h4",
            HeadingLevel::H3 => "h5",
            _ => "h6",
        }),
        Tag::BlockQuote(_) => Element::new("blockquote"),
        Tag::CodeBlock(CodeBlockKind::Fenced(info)) => Element::new("pre").with("title", info),
        Tag::CodeBlock(CodeBlockKind::Indented) => Element::new("pre"),
        Tag::List(Some(first)) => Element::new("ol").with("start", first),
        Tag::List(None) => Element::new("ul"),
        Tag::Item => Element::new("li"),
        Tag::Emphasis => Element::new("em"),
        Tag::Strong => Element::new("strong"),
        Tag::Strikethrough => Element::new("del"),
        Tag::Link {
            link_type: LinkType::Email,
            dest_url,
            ..
        } => link(&format!("mailto:{dest_url}")),
        Tag::Link { dest_url, .. } => link(&dest_url),
        Tag::Image { dest_url, .. } => link(&dest_url).holding("Image: "),
        Tag::Table(alignments) => {
            table.alignments = alignments;
            Element::new("table")
        }
        Tag::TableHead | Tag::TableRow => {
            (table.column, table.is_in_head) = (0, tag == Tag::TableHead);
            Element::new("tr")
        }
        Tag::TableCell => {
            let class = match table.alignments.get(table.column) {
                Some(Alignment::Center) => "align-center",
                Some(Alignment::Right) => "align-end",
                _ => "align-start",
            };
            table.column += 1;
            Element::new(if table.is_in_head { "th" } else { "td" }).with("class", class)
        }
        _ => Element::new("span"),
    }
}

/// Only the label is left of a link that could run code, read a file or act on the console.
fn link(address: &str) -> Element {
    match Url::parse(address) {
        Ok(url) if matches!(url.scheme(), "http" | "https" | "mailto") => Element::new("a")
            .with("href", &url)
            .with("title", &url)
            .with("target", "_blank")
            .with("rel", "noopener noreferrer"),
        _ => Element::new("span"),
    }
}

fn task_box(done: bool) -> Element {
    let unticked = Element::new("input")
        .with("type", "checkbox")
        .with("disabled", "");
    match done {
        true => unticked.with("checked", ""),
        false => unticked,
    }
}
