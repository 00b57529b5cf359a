//! Reads a form's answers from typed lines. An agent writes the form, so any part may be missing.

use std::io;

use serde_json::{Map, Value};

use crate::cli::terminal::{Keyboard, Stream, Style, one_line, remark};
use crate::protocol::interaction::{Action, Reply};
use crate::protocol::owner::Form;

pub fn title(form: &Form) -> &str {
    text(&form.form["title"])
}

pub fn fields(form: &Form) -> impl Iterator<Item = Field<'_>> {
    list(&form.form["fields"]).iter().map(Field)
}

/// Ctrl-D declines to answer, and so does an empty line where an answer is required.
pub async fn put(keyboard: &mut Keyboard, form: &Form) -> io::Result<Reply> {
    show_heading(Stream::Err, form)?;
    let mut values = Map::new();
    for field in fields(form) {
        field.show(Stream::Err, form)?;
        loop {
            let line = keyboard.ask("Answer", &field.hint()).await?;
            let Some(line) = line.filter(|line| !line.is_empty() || !field.is("required")) else {
                return Ok(Reply::empty(Action::Cancel));
            };
            match field.fill(&line, &mut values) {
                Ok(()) => break,
                Err(why) => remark(why)?,
            }
        }
    }
    let is_bare = fields(form).next().is_none();
    let action = match is_bare && !keyboard.confirm("Agree?").await? {
        true => Action::Cancel,
        false => Action::Submit,
    };
    Ok(Reply { action, values })
}

pub fn show_heading(stream: Stream, form: &Form) -> io::Result<()> {
    stream.line(&[(Style::Warn, "? "), (Style::Bold, title(form))])?;
    match text(&form.form["description"]) {
        "" => Ok(()),
        description => stream.line(&[(Style::Plain, description)]),
    }
}

pub struct Field<'a>(&'a Value);

impl Field<'_> {
    fn is(&self, flag: &str) -> bool {
        self.0[flag] == true
    }

    fn kind(&self) -> &str {
        text(&self.0["type"])
    }

    fn options(&self) -> &[Value] {
        list(&self.0["options"])
    }

    pub fn show(&self, stream: Stream, form: &Form) -> io::Result<()> {
        let question = text(&self.0["label"]);
        if question != title(form) {
            stream.line(&[(Style::Bold, question)])?;
        }
        for (number, option) in (1..).zip(self.options()) {
            stream.line(&[
                (Style::Accent, &format!("{number:>3}. ")),
                (Style::Plain, &one_line(label(option))),
                (
                    Style::Dim,
                    &one_line(&format!("  {}", text(&option["description"]))),
                ),
            ])?;
        }
        Ok(())
    }

    fn hint(&self) -> String {
        let wanted = match self.kind() {
            "multiselect" => "numbers, with commas between",
            "select" | "number" => "a number",
            "boolean" => "y or n",
            "date" => "YYYY-MM-DD",
            _ => "text",
        };
        let other = match self.is("allowOther") && !self.options().is_empty() {
            true => ", or your own words",
            false => "",
        };
        format!("({wanted}{other}; Enter skips):")
    }

    /// Adds the value that `line` stands for, or says what is wanted.
    pub fn fill(&self, line: &str, values: &mut Map<String, Value>) -> Result<(), String> {
        let line = line.trim();
        let value = match self.kind() {
            _ if line.is_empty() && self.is("required") => None,
            _ if line.is_empty() => return Ok(()),
            "boolean" => match &*line.to_lowercase() {
                "y" | "yes" | "true" => Some(true.into()),
                "n" | "no" | "false" => Some(false.into()),
                _ => None,
            },
            "number" => line.parse().ok().map(Value::Number),
            "date" => (line.parse::<jiff::civil::Date>().ok()).map(|date| date.to_string().into()),
            "select" if !self.options().is_empty() => self.option(line).or(self.other(line)),
            "multiselect" => {
                let each = || {
                    line.split(',')
                        .map(|part| self.option(part.trim()))
                        .collect()
                };
                let one = |value: Option<Value>| value.map(|value| vec![value]);
                let chosen = one(self.option(line)).or_else(each);
                chosen.or(one(self.other(line))).map(Value::Array)
            }
            _ => Some(line.into()),
        };
        let question = text(&self.0["label"]);
        let value = value.ok_or_else(|| format!("{line:?} is no answer to {question:?}"))?;
        values.insert(text(&self.0["key"]).into(), value);
        Ok(())
    }

    /// A number counts the options as they are shown, even where their labels are numbers too.
    fn option(&self, typed: &str) -> Option<Value> {
        let (options, lowered) = (self.options(), typed.to_lowercase());
        let at = typed.parse::<usize>().ok().and_then(|n| n.checked_sub(1));
        let is_named = |option: &&Value| label(option).to_lowercase() == lowered;
        let option = (at.and_then(|at| options.get(at))).or(options.iter().find(is_named))?;
        Some(option.get("value").cloned().unwrap_or(label(option).into()))
    }

    fn other(&self, typed: &str) -> Option<Value> {
        self.is("allowOther").then(|| typed.into())
    }
}

fn label(option: &Value) -> &str {
    let named = option.get("label").or(option.get("value"));
    text(named.unwrap_or(option))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
