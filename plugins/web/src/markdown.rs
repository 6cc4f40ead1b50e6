//! HTML as Markdown, without what only a browser needs.

use dom_query::Document;
use url::Url;

const NEVER_TEXT: &str =
    "script, style, template, svg, canvas, iframe, object, select, img:not([alt]), img[alt='']";

const AROUND_THE_CONTENT: &str = "nav, button, dialog, body > header:not(:has(h1)), \
    footer:not(article *, main *, blockquote *), [role=navigation], [role=banner], \
    [role=contentinfo], [role=search], [role=dialog], [aria-hidden=true], \
    [hidden]:not([hidden=until-found], [role=tabpanel])";

pub fn from_html(html: &str, url: &Url) -> String {
    let document = Document::from(html);
    let title = document.select_single("head > title").text();
    let title = title.split_whitespace().collect::<Vec<_>>().join(" ");
    document.select(NEVER_TEXT).remove();
    make_links_absolute(&document, url);

    // A page that is all navigation, such as an index, keeps it.
    let content = document.clone();
    content.select(AROUND_THE_CONTENT).remove();
    let is_empty = content.select("body").text().trim().is_empty();
    let markdown = if is_empty { document } else { content }.md(None);

    let markdown = markdown.trim();
    if title.is_empty() || markdown.starts_with("# ") {
        markdown.to_owned()
    } else {
        format!("# {title}\n\n{markdown}").trim_end().to_owned()
    }
}

/// Links that lead to no other page, such as `#top` or `javascript:`, become plain text.
fn make_links_absolute(document: &Document, url: &Url) {
    let base = document.select_single("base[href]").attr("href");
    let base = base.and_then(|base| url.join(&base).ok()).unwrap_or_else(|| url.clone());
    for node in document.select("a, img").nodes() {
        let name = if node.has_name("a") { "href" } else { "src" };
        let target = node.attr(name).filter(|target| !target.starts_with('#'));
        let target = target.and_then(|target| base.join(&target).ok());
        node.remove_attrs(&["title", "srcset"]);
        match target.filter(|target| matches!(target.scheme(), "http" | "https" | "mailto")) {
            Some(target) => node.set_attr(name, target.as_str()),
            None => node.rename("span"),
        }
    }
}
