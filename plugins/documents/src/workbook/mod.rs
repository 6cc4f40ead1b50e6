//! A workbook, sheet by sheet.

mod markup;
mod rewrite;
mod sheet;
mod value;

use std::io::Cursor;

use calamine::{
    Data, DataRef, Dimensions, Error, Ods, OdsError, Reader, SheetType, SheetVisible, Sheets, Xls,
    XlsError, Xlsb, Xlsx,
};
use documents_client::{Document, Request};

use crate::Result;
use crate::office::ENCRYPTED;
use crate::units::{Unit, Units};
use crate::unpack::damaged;
use markup::{Markup, MarkupReader};
pub use rewrite::plain_xml;
use sheet::Cells;
pub use value::date;

type Workbook<'a> = Sheets<Cursor<&'a [u8]>>;

#[derive(Clone, Copy)]
pub enum WorkbookFormat {
    /// `asks_to_compute`: it tells the program that opens it to compute all formulas.
    Xlsx {
        asks_to_compute: bool,
    },
    Xlsb,
    Xls,
    Ods,
}

pub fn read(bytes: &[u8], format: WorkbookFormat, request: &Request) -> Result<Document> {
    let mut workbook = open(bytes, format).map_err(unreadable)?;
    let sheets = workbook.sheets_metadata().to_vec();
    let names = workbook.sheet_names();
    let mut markup = MarkupReader::new(bytes, format);
    Units { kind: "sheet", count: names.len(), names: &names }.read(request, |index, _| {
        let sheet = &sheets[index];
        let mut unit = Unit { title: Some(sheet.name.clone()), ..Unit::default() };
        if sheet.visible != SheetVisible::Visible {
            unit.notes.push("hidden in the workbook".to_owned());
        }
        if sheet.typ != SheetType::WorkSheet {
            unit.notes.push("a chart, dialog or macro, which was not read".to_owned());
            return Ok(unit);
        }
        let mut cells = read_cells(&mut workbook, &sheet.name).map_err(unreadable)?;
        if let WorkbookFormat::Xlsx { asks_to_compute: true } = format {
            unit.notes.extend(cells.drop_placeholder_zeros());
        }
        unit.notes.extend(cells.note());
        match merged_ranges(&mut workbook, &sheet.name) {
            Ok(ranges) => unit.notes.extend(sheet::merged_note(ranges)),
            Err(_) => unit.notes.push("its list of merged cells is damaged".to_owned()),
        }
        // The values are worth having without it.
        let found =
            markup.as_mut().map_err(|error| error.clone()).and_then(|it| it.sheet(&sheet.name));
        let found = found.unwrap_or_else(|error| {
            let lost = "strike-through, comments and what is hidden";
            unit.notes.push(format!("{lost} were not read, as {error}"));
            Markup::default()
        });
        unit.notes.extend(sheet::hidden_notes(&found.hidden));
        cells.strike(found.struck);
        unit.text = cells.csv() + &sheet::comment_lines(found.comments);
        Ok(unit)
    })
}

fn open(bytes: &[u8], format: WorkbookFormat) -> std::result::Result<Workbook<'_>, Error> {
    let reader = Cursor::new(bytes);
    Ok(match format {
        WorkbookFormat::Xlsx { .. } => Sheets::Xlsx(Xlsx::new(reader)?),
        WorkbookFormat::Xlsb => Sheets::Xlsb(Xlsb::new(reader)?),
        WorkbookFormat::Xls => Sheets::Xls(Xls::new(reader)?),
        WorkbookFormat::Ods => Sheets::Ods(Ods::new(reader)?),
    })
}

fn unreadable(error: Error) -> String {
    match error {
        Error::Xls(XlsError::Password) | Error::Ods(OdsError::Password) => ENCRYPTED.to_owned(),
        _ => damaged("the workbook", error),
    }
}

fn merged_ranges(
    workbook: &mut Workbook,
    sheet: &str,
) -> std::result::Result<Vec<Dimensions>, Error> {
    Ok(match workbook {
        Sheets::Xlsx(xlsx) => xlsx.merge_cells_by_sheet_name(sheet)?,
        Sheets::Xlsb(xlsb) => xlsb.merge_cells_by_sheet_name(sheet)?,
        Sheets::Xls(xls) => xls.merge_cells_by_sheet_name(sheet)?,
        // The library does not read them.
        Sheets::Ods(_) => Vec::new(),
    })
}

fn read_cells(workbook: &mut Workbook, sheet: &str) -> std::result::Result<Cells, Error> {
    let mut cells = Cells::default();
    if let Sheets::Xlsx(xlsx) = workbook {
        // Streamed, since a range holds every empty cell between its corners.
        let mut reader = xlsx.worksheet_cells_reader(sheet)?;
        while let Some(cell) = reader.next_cell_with_formula()? {
            let value = (cell.value != DataRef::Empty).then(|| value::text(&cell.value.into()));
            cells.add(cell.pos, value.as_deref(), cell.formula.as_deref());
        }
        return Ok(cells);
    }

    let values = workbook.worksheet_range(sheet)?;
    let (top, left) = values.start().unwrap_or_default();
    for (row, column, value) in values.used_cells() {
        cells.add((top + row as u32, left + column as u32), Some(&value::text(value)), None);
    }
    // The binary formats store a value with every formula.
    if let Sheets::Ods(ods) = workbook {
        let formulas = ods.worksheet_formula(sheet)?;
        let (top, left) = formulas.start().unwrap_or_default();
        for (row, column, formula) in formulas.used_cells() {
            let position = (top + row as u32, left + column as u32);
            if matches!(values.get_value(position), None | Some(Data::Empty)) {
                cells.add(position, None, Some(formula.trim_start_matches("of:")));
            }
        }
    }
    Ok(cells)
}
