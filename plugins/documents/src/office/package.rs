//! The XML parts of a zipped document, and the links between them.

use percent_encoding::percent_decode_str;
use roxmltree::{Document, Node};

use crate::Result;
use crate::archive::Zip;
use crate::unpack::damaged;

const USUAL_MAIN_PARTS: [&str; 3] =
    ["word/document.xml", "xl/workbook.xml", "ppt/presentation.xml"];

pub struct Relationship {
    pub id: String,
    /// The last word of its type, such as "footnotes".
    pub kind: String,
    /// A path in the package, or the address of something outside it.
    pub target: String,
}

pub struct Part {
    path: String,
    xml: String,
    pub relationships: Vec<Relationship>,
}

impl Part {
    pub fn load(zip: &mut Zip, path: &str) -> Result<Self> {
        let xml = text(zip, path)?.ok_or_else(|| damaged("it", format!("{path} is missing")))?;
        Ok(Self { path: path.to_owned(), xml, relationships: relationships(zip, path)? })
    }

    pub fn parse(&self) -> Result<Document<'_>> {
        parse(&self.xml, &self.path)
    }

    /// Where the attribute `r:NAME` of an element leads.
    pub fn target(&self, element: Node, name: &str) -> Option<&str> {
        let id = element.attributes().find(|attribute| {
            attribute.name() == name
                && attribute.namespace().is_some_and(|ns| ns.ends_with("relationships"))
        })?;
        self.relationships.iter().find(|link| link.id == id.value()).map(|link| &*link.target)
    }

    /// Loads the parts of one kind that this one links to.
    pub fn related(&self, zip: &mut Zip, kind: &str) -> Result<Vec<Self>> {
        let links = self.relationships.iter().filter(|link| link.kind == kind);
        links.map(|link| Self::load(zip, &link.target)).collect()
    }
}

fn text(zip: &mut Zip, path: &str) -> Result<Option<String>> {
    Ok(zip.member(path)?.map(|bytes| encoding_rs::UTF_8.decode(&bytes).0.into_owned()))
}

fn parse<'a>(xml: &'a str, path: &str) -> Result<Document<'a>> {
    Document::parse(xml).map_err(|error| damaged("it", format!("{path}: {error}")))
}

/// The path of the part that a document starts from.
pub fn main_part(zip: &mut Zip) -> Result<Option<String>> {
    let main = relationships(zip, "")?.into_iter().find(|link| link.kind == "officeDocument");
    let usual = || USUAL_MAIN_PARTS.into_iter().find(|path| zip.has(path)).map(str::to_owned);
    Ok(main.map(|link| link.target).or_else(usual))
}

/// The links from a part, or from the package itself if `path` is empty.
pub fn relationships(zip: &mut Zip, path: &str) -> Result<Vec<Relationship>> {
    let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    let list = format!("{folder}_rels/{name}.rels");
    let Some(xml) = text(zip, &list)? else { return Ok(Vec::new()) };
    let relationship = |link: Node| {
        let target = link.get("Target")?;
        let is_outside = link.get("TargetMode") == Some("External");
        Some(Relationship {
            id: link.get("Id")?.to_owned(),
            kind: link.get("Type")?.rsplit('/').next()?.to_owned(),
            target: if is_outside { target.to_owned() } else { resolve(folder, target) },
        })
    };
    Ok(parse(&xml, &list)?.root_element().children().filter_map(relationship).collect())
}

fn resolve(folder: &str, target: &str) -> String {
    let target = percent_decode_str(target).decode_utf8_lossy();
    let start = if target.starts_with('/') { "" } else { folder };
    let mut path = Vec::new();
    for segment in start.split('/').chain(target.split('/')) {
        match segment {
            "" | "." => {}
            ".." => drop(path.pop()),
            _ => path.push(segment),
        }
    }
    path.join("/")
}

/// Looks at names without their namespaces, which differ between editions of one format.
pub trait Element<'a>: Copy {
    fn name(self) -> &'a str;
    fn get(self, attribute: &str) -> Option<&'a str>;
    fn all(self, name: &'static str) -> impl Iterator<Item = Self>;
    /// Those at any depth.
    fn within(self, name: &'static str) -> impl Iterator<Item = Self>;

    fn child(self, name: &'static str) -> Option<Self> {
        self.all(name).next()
    }

    fn at(self, path: &[&'static str]) -> Option<Self> {
        path.iter().try_fold(self, |element, name| element.child(name))
    }

    /// The `val` of the element at `path`.
    fn value(self, path: &[&'static str]) -> Option<&'a str> {
        self.at(path)?.get("val")
    }

    fn number(self, attribute: &str) -> Option<usize> {
        self.get(attribute)?.parse().ok()
    }

    fn flag(self, attribute: &str) -> bool {
        matches!(self.get(attribute), Some("1" | "true"))
    }
}

impl<'a> Element<'a> for Node<'a, '_> {
    fn name(self) -> &'a str {
        self.tag_name().name()
    }

    fn get(self, attribute: &str) -> Option<&'a str> {
        self.attributes().find(|other| other.name() == attribute).map(|found| found.value())
    }

    fn all(self, name: &'static str) -> impl Iterator<Item = Self> {
        self.children().filter(move |child| child.name() == name)
    }

    fn within(self, name: &'static str) -> impl Iterator<Item = Self> {
        self.descendants().filter(move |child| child.name() == name)
    }
}
