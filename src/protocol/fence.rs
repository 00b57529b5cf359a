//! Finds the fenced blocks through which an agent's reply speaks to the daemon.

/// Each closed block's tag and body, in order.
///
/// A fence may open at the end of a line of prose, since agents often write it so. It closes on a
/// line that starts with at least as many backticks, so a block quoted in a longer fence is text.
pub fn blocks(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut end = 0;
    let mut lines = text.split_inclusive('\n').map(move |line| {
        end += line.len();
        (end - line.len(), line)
    });
    std::iter::from_fn(move || {
        let (body_start, (width, tag)) =
            lines.find_map(|(at, line)| Some((at + line.len(), opening(line)?)))?;
        let (body_end, _) = lines.find(|(_, line)| backticks(line.trim_start()) >= width)?;
        Some((tag, text[body_start..body_end].trim()))
    })
}

fn backticks(text: &str) -> usize {
    text.bytes().take_while(|&byte| byte == b'`').count()
}

/// The width and the tag of the fence that `line` opens.
fn opening(line: &str) -> Option<(usize, &str)> {
    let (prose, fence) = line.split_at(line.find("```")?);
    let width = backticks(fence);
    let tag = fence[width..].trim();
    let is_one_word = !tag.is_empty() && !tag.contains(char::is_whitespace);
    (!tag.contains('`') && (prose.trim().is_empty() || is_one_word)).then_some((width, tag))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn quoted_inline_and_unclosed_fences_are_text() {
        let text = "Use ```a``` or ``` here.\n````md\n```b\n{}\n```\n````\nNow: ```c\r\n1\r\n```\r\n```d\n2";
        assert_eq!(
            blocks(text).collect::<Vec<_>>(),
            [("md", "```b\n{}\n```"), ("c", "1")]
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn blocks_are_found_whatever_surrounds_them(
            parts in prop::collection::vec(("[a é🌍\n]{0,20}", "[a-z.]{1,12}", "\\{[a`é\"]{0,20}\\}"), 0..5),
            newline in "\r?\n",
        ) {
            let text: String = parts.iter()
                .map(|(prose, tag, body)| format!("{prose}```{tag}{newline}{body}{newline}```{newline}"))
                .collect();
            let expected: Vec<_> = parts.iter().map(|(_, tag, body)| (&**tag, &**body)).collect();
            prop_assert_eq!(blocks(&text).collect::<Vec<_>>(), expected);
        }

        #[test]
        fn any_text_gives_parts_of_itself(text in "[`a é\r\n]{0,80}") {
            for (tag, body) in blocks(&text) {
                prop_assert!(text.contains(tag) && text.contains(body));
            }
        }
    }
}
