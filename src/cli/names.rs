//! Finds what the owner means by the start of an id, or by a name.

use super::terminal::{one_line, shorten};
use super::{Failure, Result};

const RIVALS_SHOWN: usize = 5;

pub trait Named {
    const NOUN: &str;
    /// The command that lists them.
    const LISTED_BY: &str;

    fn id(&self) -> &str;

    fn names(&self) -> Vec<String> {
        Vec::new()
    }
}

/// A whole id outranks a whole name, which outranks the start of either. Case does not count in names.
pub fn pick<T: Named>(typed: &str, mut items: Vec<T>) -> Result<T> {
    let lowered = typed.trim().to_lowercase();
    let rank = |item: &T| {
        let names: Vec<_> = (item.names().iter())
            .map(|name| name.trim().to_lowercase())
            .collect();
        let starts =
            item.id().starts_with(typed) || names.iter().any(|name| name.starts_with(&lowered));
        let fits = [item.id() == typed, names.contains(&lowered), starts];
        fits.iter().position(|&fits| fits && !lowered.is_empty())
    };
    let best = items.iter().filter_map(rank).min();
    items.retain(|item| best.is_some() && rank(item) == best);
    let (noun, command) = (T::NOUN, T::LISTED_BY);
    if items.len() > 1 {
        let rivals = items.iter().take(RIVALS_SHOWN).map(|item| {
            let name = item.names().into_iter().next().unwrap_or_default();
            format!("\n  {}  {}", item.id(), one_line(&shorten(&name, 60)))
        });
        return Err(Failure::because(format!(
            "more than one {noun} starts with {typed}:{}",
            rivals.collect::<String>()
        )));
    }
    items.pop().ok_or_else(|| {
        Failure::because(format!(
            "there is no {noun} {typed}: `phonond {command}` lists them"
        ))
    })
}
