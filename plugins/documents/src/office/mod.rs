//! Office documents: finds out which kind a container holds, and reads it.

mod docx;
mod drawing;
pub mod markdown;
mod math;
pub mod open_styles;
mod opendocument;
pub mod package;
mod pptx;
pub mod stream;

use std::io::Cursor;

use documents_client::{Document, Request};

use crate::archive::Zip;
use crate::unpack::damaged;
use crate::workbook::{self, WorkbookFormat};
use crate::{Result, read};
use package::{Element, Part};

pub const ENCRYPTED: &str = "it is encrypted, and needs a password";
/// Ends a circle of styles that are based on each other.
const LONGEST_STYLE_CHAIN: usize = 16;
const ONLY_CELLS: &str = "only cells are read, not charts or pictures";
const ONLY_VALUES: &str = "only values are read, not strike-through, comments, what is hidden, \
                           charts or pictures; save it as XLSX to get the first three";

/// `None` if the zip file is only an archive.
pub fn read_package(zip: &mut Zip, request: &Request) -> Result<Option<Document>> {
    if zip.has("mimetype") && zip.has("content.xml") {
        return opendocument::read(zip, request);
    }
    let Some(main) = package::main_part(zip)? else { return Ok(None) };
    if main.ends_with(".bin") {
        return read_workbook(zip, WorkbookFormat::Xlsb, request).map(Some);
    }
    let part = Part::load(zip, &main)?;
    let xml = part.parse()?;
    let root = xml.root_element();
    Ok(Some(match root.name() {
        "document" => read::whole(docx::read(zip, &part, root)?, request)?,
        "presentation" => pptx::read(zip, &part, root, request)?,
        "workbook" => {
            let asks_to_compute =
                root.child("calcPr").is_some_and(|how| how.flag("fullCalcOnLoad"));
            read_workbook(zip, WorkbookFormat::Xlsx { asks_to_compute }, request)?
        }
        _ => return Ok(None),
    }))
}

fn read_workbook(zip: &mut Zip, format: WorkbookFormat, request: &Request) -> Result<Document> {
    zip.check_members()?;
    let is_xlsx = matches!(format, WorkbookFormat::Xlsx { .. });
    let rewritten = if is_xlsx { zip.rewritten(workbook::plain_xml)? } else { None };
    let mut document = workbook::read(rewritten.as_deref().unwrap_or(zip.bytes), format, request)?;
    // Comments are drawn too, but by files that end in `.vml`.
    let is_beside_cells = |name: &str| {
        name.starts_with("xl/media/") || name.starts_with("xl/drawings/") && !name.ends_with(".vml")
    };
    let note = match format {
        WorkbookFormat::Xlsb => Some(ONLY_VALUES),
        // ODS keeps such things among its cells, where the workbook reader passes over them.
        WorkbookFormat::Ods => Some(ONLY_CELLS),
        _ => zip.names().any(|name| is_beside_cells(&name)).then_some(ONLY_CELLS),
    };
    document.notes.extend(note.map(str::to_owned));
    Ok(document)
}

pub fn read_compound_file(bytes: &[u8], request: &Request) -> Result<Document> {
    let container = cfb::CompoundFile::open(Cursor::new(bytes));
    let holds = |stream: &str| container.as_ref().is_ok_and(|container| container.exists(stream));
    let too_old = |program: &str, extension: &str| {
        Err(format!("the format of {program} 97-2003 is not read; save it as {extension} or PDF"))
    };
    if holds("EncryptedPackage") {
        Err(ENCRYPTED.to_owned())
    } else if holds("WordDocument") {
        too_old("Word", "DOCX")
    } else if holds("PowerPoint Document") {
        too_old("PowerPoint", "PPTX")
    } else if holds("Workbook") || holds("Book") {
        let mut document = workbook::read(bytes, WorkbookFormat::Xls, request)?;
        document.notes.push(ONLY_VALUES.to_owned());
        Ok(document)
    } else if let Err(error) = container {
        // The workbook reader accepts some flaws of the container that this one does not.
        workbook::read(bytes, WorkbookFormat::Xls, request).map_err(|_| damaged("it", error))
    } else {
        Err("it is an OLE compound file of a kind that is not read".to_owned())
    }
}
