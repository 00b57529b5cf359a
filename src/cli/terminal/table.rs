//! Columns aligned with spaces, one row a line, so that `grep` and `awk` work on them.

use std::io;

use unicode_width::UnicodeWidthStr;

use super::{Stream, Style, one_line};

pub struct Table<const COLUMNS: usize> {
    rows: Vec<[String; COLUMNS]>,
}

impl<const COLUMNS: usize> Table<COLUMNS> {
    pub fn new(headings: [&str; COLUMNS]) -> Self {
        Self {
            rows: vec![headings.map(str::to_owned)],
        }
    }

    pub fn row(&mut self, cells: [&str; COLUMNS]) {
        let cells = cells.map(|cell| if cell.is_empty() { "-" } else { cell });
        self.rows.push(cells.map(one_line));
    }

    /// Prints the table, or `when_empty` if it has no rows.
    pub fn print(&self, when_empty: &str) -> io::Result<()> {
        if self.rows.len() == 1 {
            return super::say(when_empty);
        }
        for (index, line) in self.lines().enumerate() {
            let style = if index == 0 { Style::Dim } else { Style::Plain };
            Stream::Out.line(&[(style, &line)])?;
        }
        Ok(())
    }

    fn lines(&self) -> impl Iterator<Item = String> {
        let widths: [usize; COLUMNS] = std::array::from_fn(|column| {
            let widths = self.rows.iter().map(|row| row[column].width());
            widths.max().unwrap_or(0)
        });
        self.rows.iter().map(move |row| {
            let mut line = String::new();
            let mut padding = 0;
            for (cell, width) in row.iter().zip(widths) {
                line.push_str(&" ".repeat(padding));
                line.push_str(cell);
                padding = width - cell.width() + 2;
            }
            line
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_characters_and_line_breaks_keep_the_columns() {
        let mut table = Table::new(["NAME", "NOTE"]);
        table.row(["工作区", "a\nb"]);
        table.row(["", "c"]);
        assert_eq!(
            table.lines().collect::<Vec<_>>(),
            ["NAME    NOTE", "工作区  a\\nb", "-       c"]
        );
    }
}
