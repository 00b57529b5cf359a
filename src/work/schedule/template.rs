//! Puts a trigger's `input` into a prompt.

use serde_json::{Map, Value};

use crate::protocol::{Error, Result};

/// A short prompt can name a long value many times.
const MAX_INSERTED_BYTES: usize = 16 << 20;

/// Replaces each `{{name}}` and `{{a.b}}` that `input` has a value for. What is put in is not
/// searched again.
pub fn fill<'a>(
    prompts: impl IntoIterator<Item = &'a mut String>,
    input: &Map<String, Value>,
) -> Result<()> {
    let mut inserted = 0;
    for prompt in prompts {
        let mut filled = String::new();
        for piece in prompt.split_inclusive("}}") {
            let found = piece
                .strip_suffix("}}")
                .and_then(|open| open.rsplit_once("{{"))
                .and_then(|(text, name)| Some((text, look_up(input, name.trim())?)));
            let Some((text, value)) = found else {
                filled.push_str(piece);
                continue;
            };
            let value = value.as_str().map_or_else(|| value.to_string(), Into::into);
            inserted += value.len();
            if inserted > MAX_INSERTED_BYTES {
                return Err(Error::invalid(format!(
                    "input would add more than {MAX_INSERTED_BYTES} bytes to the prompt"
                )));
            }
            filled.extend([text, &value]);
        }
        *prompt = filled;
    }
    Ok(())
}

fn look_up<'a>(input: &'a Map<String, Value>, name: &str) -> Option<&'a Value> {
    input.get(name).or_else(|| {
        let mut steps = name.split('.');
        let first = input.get(steps.next()?)?;
        steps.try_fold(first, |value, step| match value {
            Value::Array(items) => items.get(step.parse::<usize>().ok()?),
            other => other.get(step),
        })
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn filled(prompt: &str, input: Value) -> Result<String> {
        let mut prompt = prompt.to_owned();
        fill([&mut prompt], input.as_object().unwrap())?;
        Ok(prompt)
    }

    #[test]
    fn strings_go_in_as_they_are_and_other_values_as_json() {
        let input = json!({"who": "\"Ann\"", "pr": {"n": 7, "tags": ["a"], "by": null}});
        assert_eq!(
            filled(
                "{{who}} {{ pr.n }} {{pr.tags}} {{pr.tags.0}} {{pr.by}} {{{pr.n}}}",
                input
            ),
            Ok(r#""Ann" 7 ["a"] a null {7}"#.into())
        );
    }

    #[test]
    fn a_prompt_cannot_be_blown_up() {
        assert!(filled(&"{{a}}".repeat(100), json!({"a": "x".repeat(1 << 20)})).is_err());
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn unknown_names_are_left_alone(prompt in "[{}xé. ]{0,40}") {
            prop_assert_eq!(filled(&prompt, json!({"a": 1})), Ok(prompt));
        }

        #[test]
        fn what_is_put_in_is_not_searched_again(value in "(\\{\\{|\\}\\}|a|b){0,8}", around in "[{}x]{0,6}") {
            let input = json!({"a": value, "b": "B"});
            prop_assert_eq!(
                filled(&[&around, "{{a}}{{b}}", &around].concat(), input),
                Ok([&around, &value, "B", &around].concat())
            );
        }
    }
}
