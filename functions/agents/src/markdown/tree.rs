//! From the parser's events to a tree.

use std::collections::BTreeMap;
use std::ops::Range;

use pulldown_cmark::{Event, LinkType, Tag, TagEnd};
use squadpost_domain::mention::{Found, Markdown};
use squadpost_domain::{Directory, Party};
use squadpost_engine::view;
use squadpost_wire::MarkdownNode as Node;

use super::address;

/// Clients parse JSON by recursion, some to no more than 128 levels, and each node takes two.
const DEEPEST: usize = 32;
/// Keeps a tree within an answer, and a page that shows it quick.
const MOST_EVENTS: usize = 20_000;
const SAFE_SCHEMES: [&str; 3] = ["http://", "https://", "mailto:"];

/// A body that is too intricate comes whole, as one block of code.
pub fn of(body: &str, found: &Found<'_>, directory: &Directory) -> Vec<Node> {
    let mentions = found.ranges().filter_map(|(range, id)| Some((range.end, directory.party(id)?)));
    build(body, &mentions.collect())
        .unwrap_or_else(|| vec![Node::CodeBlock { text: body.to_owned() }])
}

/// `mentions` has each mention under the place where it ends, at which no other link can.
fn build(body: &str, mentions: &BTreeMap<usize, &Party>) -> Option<Vec<Node>> {
    let mut open: Vec<(Tag<'_>, Vec<Node>, Option<usize>)> = Vec::new();
    let mut nodes = Vec::new();
    // Where the last bare address ends. What looks like markup within it is none.
    let mut linked_to = 0;
    for (count, (event, range)) in Markdown::new(body).events().enumerate() {
        if count == MOST_EVENTS || open.len() > DEEPEST {
            return None;
        }
        let prose_end = open.last().map_or(Some(body.len()), |&(_, _, end)| end);
        match event {
            Event::Start(Tag::Emphasis | Tag::Strong)
            | Event::End(TagEnd::Emphasis | TagEnd::Strong)
            | Event::Text(_)
                if range.end <= linked_to => {}
            Event::Text(words) if prose_end.is_some() && *words == body[range.clone()] => {
                let source = &body[..prose_end?.max(range.end)];
                linked_to =
                    link_addresses(&mut nodes, source, range.start.max(linked_to)..range.end);
            }
            Event::Start(tag) => {
                let end = prose_end.and(end_of_prose(&tag, &range));
                open.push((tag, std::mem::take(&mut nodes), end));
            }
            Event::End(_) => {
                let (tag, siblings, _) = open.pop()?;
                let mut children = std::mem::replace(&mut nodes, siblings);
                // Most have one child, and would keep room for four.
                children.shrink_to_fit();
                for node in close(tag, children, mentions.get(&range.end).copied()) {
                    push(&mut nodes, node);
                }
            }
            Event::Text(html) | Event::Html(html) | Event::InlineHtml(html) => {
                push(&mut nodes, text(&html));
            }
            Event::Code(code) => nodes.push(Node::Code { text: code.into_string() }),
            // People and models break a comment's lines where they want them broken.
            Event::SoftBreak | Event::HardBreak => nodes.push(Node::LineBreak),
            Event::Rule => nodes.push(Node::Divider),
            _ => push(&mut nodes, text(&body[range])),
        }
    }
    Some(nodes)
}

/// Where the words within a tag end, unless no link can be made of them.
fn end_of_prose(tag: &Tag<'_>, range: &Range<usize>) -> Option<usize> {
    match tag {
        Tag::Link { .. } | Tag::Image { .. } | Tag::CodeBlock(_) | Tag::HtmlBlock => None,
        Tag::Emphasis => Some(range.end - "_".len()),
        Tag::Strong => Some(range.end - "__".len()),
        _ => Some(range.end),
    }
}

/// Adds `span` of `source`, with a link for each address in it. Returns where the last one ends.
fn link_addresses(nodes: &mut Vec<Node>, source: &str, mut span: Range<usize>) -> usize {
    let mut end = 0;
    while let Some(found) = address::first_in(source, span.clone()) {
        let url = source[found.clone()].replace('\\', "");
        push(nodes, text(&source[span.start..found.start]));
        nodes.push(Node::Link { children: vec![text(&url)], url });
        (end, span.start) = (found.end, found.end.min(span.end));
    }
    push(nodes, text(&source[span]));
    end
}

fn close(tag: Tag<'_>, children: Vec<Node>, mentioned: Option<&Party>) -> Vec<Node> {
    let mention = |party| Node::Mention { party: view::party(party) };
    let node = match (tag, mentioned) {
        (Tag::Link { .. }, Some(party)) => mention(party),
        // `Hello!@bo` is stored as `Hello![@bo](…)`, which Markdown takes for an image.
        (Tag::Image { .. }, Some(party)) => return vec![text("!"), mention(party)],
        (Tag::Link { link_type: LinkType::Email, dest_url, .. }, None) => {
            Node::Link { url: format!("mailto:{dest_url}"), children }
        }
        (Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }, None) if is_safe(&dest_url) => {
            let children = if children.is_empty() { vec![text(&dest_url)] } else { children };
            Node::Link { url: dest_url.into_string(), children }
        }
        // Such as a file's path, which leads nowhere from here but tells the reader something.
        (Tag::Link { dest_url, link_type, .. } | Tag::Image { dest_url, link_type, .. }, None)
            if link_type != LinkType::Autolink
                && !dest_url.is_empty()
                && !dest_url.starts_with("mention:") =>
        {
            let address = [text(" ("), Node::Code { text: dest_url.into_string() }, text(")")];
            return children.into_iter().chain(address).collect();
        }
        (Tag::CodeBlock(_) | Tag::HtmlBlock, _) => match <[Node; 1]>::try_from(children) {
            Ok([Node::Text { text }]) => Node::CodeBlock { text },
            _ => Node::CodeBlock { text: String::new() },
        },
        (Tag::Paragraph, _) => Node::Paragraph { children },
        (Tag::Heading { level, .. }, _) => Node::Heading { level: level as u8, children },
        (Tag::BlockQuote(_), _) => Node::Quote { children },
        (Tag::List(start), _) => Node::List { start, children },
        (Tag::Item, _) => Node::Item { children },
        (Tag::Table(_), _) => Node::Table { children },
        (Tag::TableHead | Tag::TableRow, _) => Node::Row { children },
        (Tag::TableCell, _) => Node::Cell { children },
        (Tag::Emphasis, _) => Node::Emphasis { children },
        (Tag::Strong, _) => Node::Strong { children },
        _ => return children,
    };
    vec![node]
}

fn is_safe(url: &str) -> bool {
    let starts =
        |scheme: &str| url.get(..scheme.len()).is_some_and(|s| s.eq_ignore_ascii_case(scheme));
    SAFE_SCHEMES.into_iter().any(starts)
}

fn text(text: &str) -> Node {
    Node::Text { text: text.to_owned() }
}

/// The parser hands text over in pieces, which this joins.
fn push(nodes: &mut Vec<Node>, node: Node) {
    match (nodes.last_mut(), node) {
        (_, Node::Text { text }) if text.is_empty() => {}
        (Some(Node::Text { text }), Node::Text { text: more }) => text.push_str(&more),
        (_, node) => nodes.push(node),
    }
}
