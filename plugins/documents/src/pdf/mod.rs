//! A PDF, page by page. Only the pages that are asked for are parsed.

mod annotations;
mod glyphs;
mod layout;
mod spans;
mod strikes;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use documents_client::{Document, LARGEST_FILE, Picture, Pictures, Request};
use flate2::bufread::ZlibDecoder;
use hayro::hayro_interpret::{
    Context, InterpreterCache, InterpreterSettings, InterpreterWarning, TransformExt,
    interpret_page,
};
use hayro::kurbo::Rect;
use hayro::vello_cpu::color::palette::css::WHITE;
use hayro::{PixmapSettings, RenderCache, RenderSettings};
use hayro_syntax::object::{Array, Dict, Stream};
use hayro_syntax::page::Page;
use hayro_syntax::{DecryptionError, Filter, LoadPdfError, Pdf};
use image::RgbImage;

use crate::units::{Unit, Units};
use crate::unpack::{self, damaged};
use crate::{Result, picture};
use glyphs::Collector;

/// About 135 dots an inch on A4: small print can be read, and providers scale it no further.
const RENDERED_SIDE: f32 = 1568.0;
/// A scan may have this many letters of real text, such as a stamp or a page number.
const STAMP_LETTERS: usize = 200;
const DAMAGED_PAGE: &str = "damaged, so text may be missing";

pub fn read(bytes: Vec<u8>, request: &Request) -> Result<Document> {
    if is_cut_short(&bytes) {
        return Err(damaged("the PDF", "it is cut short"));
    }
    let pdf = Pdf::new(bytes).map_err(|error| match error {
        LoadPdfError::Decryption(DecryptionError::PasswordProtected) => {
            "the PDF is encrypted, and needs a password".to_owned()
        }
        LoadPdfError::Decryption(error) => format!("the PDF is encrypted ({error})"),
        LoadPdfError::Invalid => damaged("the PDF", "its pages cannot be found"),
    })?;
    let pages = pdf.pages();
    let caches = (InterpreterCache::new(), RenderCache::new());
    let mut is_all_damaged = true;
    let units = Units { kind: "page", count: pages.len(), names: &[] };
    let mut document = units.read(request, |index, pictures| {
        let unit = read_page(&pages[index], &caches, pictures)?;
        is_all_damaged &=
            unit.text.is_empty() && unit.notes.iter().any(|note| note == DAMAGED_PAGE);
        Ok(unit)
    })?;
    if is_all_damaged {
        return Err(damaged("the PDF", "nothing of these pages can be read"));
    }
    document.notes.extend(catalog_notes(&pdf));
    Ok(document)
}

/// The parser would read what is left, without the fonts and pages that are gone.
fn is_cut_short(pdf: &[u8]) -> bool {
    let is_end = |rest: &[u8]| rest.starts_with(b"%%EOF") || rest.starts_with(b"startxref");
    let mut tails = (0..pdf.len()).rev().map(|start| &pdf[start..]);
    !tails.find(|rest| is_end(rest) || rest.starts_with(b" 0 obj")).is_some_and(is_end)
}

fn catalog_notes(pdf: &Pdf) -> Vec<String> {
    let catalog = pdf.xref().get::<Dict>(pdf.xref().root_id()).unwrap_or_default();
    let entry = |key: &str| catalog.get::<Dict>(key).unwrap_or_default();
    let mut notes = Vec::new();
    if entry("Names").contains_key("EmbeddedFiles") {
        notes.push("files attached to the PDF were not read".to_owned());
    }
    if entry("AcroForm").contains_key("XFA") {
        notes.push("its XFA form was not read".to_owned());
    }
    let (stated, found) = (entry("Pages").get::<usize>("Count").unwrap_or(0), pdf.pages().len());
    if stated > found {
        notes.push(format!("the PDF is damaged: only {found} of its {stated} pages were found"));
    }
    notes
}

fn read_page<'a>(
    page: &'a Page<'a>,
    (text_cache, render_cache): &(InterpreterCache<'a>, RenderCache<'a>),
    pictures: Pictures,
) -> Result<Unit> {
    let mut unit = Unit::default();
    if !has_whole_content(page)? {
        unit.notes.push(DAMAGED_PAGE.to_owned());
    }
    let (found, lacks_font) = collect(page, text_cache);
    unit.text = layout::text(spans::of(&found));
    unit.text.push_str(&annotations::text(page));

    let letters = found.glyphs.iter().filter(|glyph| !found.text(glyph).trim().is_empty()).count();
    let is_scan = letters < STAMP_LETTERS && found.picture_share > 0.5;
    let lack = if letters == 0 && (found.has_paths || found.picture_share > 0.0) {
        Some("no text, as in a scan")
    } else if is_scan {
        Some("mostly a picture, as in a scan")
    } else if lacks_font || found.unknown * 4 > letters {
        Some("a font does not say what its letters are, so text is missing")
    } else {
        None
    };
    let is_shown = pictures == Pictures::All || (pictures == Pictures::Needed && lack.is_some());
    if is_shown {
        unit.pictures.push(render(page, render_cache)?);
    }
    let note = match (lack, is_shown) {
        (Some(lack), true) => Some(format!("{lack}; shown as a picture")),
        (Some(lack), false) => Some(format!("{lack}; read such a page alone to get its picture")),
        (None, true) => Some("shown as a picture too".to_owned()),
        (None, false) if found.picture_share > 0.02 => Some("pictures are not shown".to_owned()),
        (None, false) => None,
    };
    unit.notes.extend(note);
    if found.unknown > 0 && lack.is_none() {
        unit.notes.push("symbols that their font does not name are shown as \u{FFFD}".to_owned());
    }
    if found.has_guesses {
        unit.notes.push("a font does not name its letters, which were read as ASCII".to_owned());
    }
    Ok(unit)
}

/// The parser keeps what it can of a broken stream, and reports nothing.
fn has_whole_content(page: &Page) -> Result<bool> {
    let streams: Vec<Stream> = match page.raw().get::<Array>("Contents") {
        Some(array) => array.filter_iter().collect(),
        None => page.raw().get("Contents").into_iter().collect(),
    };
    let mut is_whole = !streams.is_empty() || page.raw().get_ref("Contents").is_none();
    let mut size = 0;
    for stream in
        streams.iter().filter(|stream| stream.filters().first() == Some(&Filter::FlateDecode))
    {
        let packed = stream.raw_data();
        let mut decoder = ZlibDecoder::new(&*packed);
        is_whole &= packed.is_empty() || unpack::measure(&mut decoder, LARGEST_FILE, "").is_ok();
        size += decoder.total_out();
        if size > LARGEST_FILE {
            return Err(unpack::too_large("a page", LARGEST_FILE));
        }
    }
    Ok(is_whole)
}

/// Also says whether a font could not be loaded.
fn collect<'a>(page: &Page<'a>, cache: &InterpreterCache<'a>) -> (Collector, bool) {
    let lacks_font = Arc::new(AtomicBool::new(false));
    let flag = lacks_font.clone();
    let settings = InterpreterSettings {
        warning_sink: Arc::new(move |warning| {
            flag.fetch_or(
                matches!(warning, InterpreterWarning::UnsupportedFont),
                Ordering::Relaxed,
            );
        }),
        ..InterpreterSettings::default()
    };
    let (width, height) = page.render_dimensions();
    let bounds = Rect::new(0.0, 0.0, width.into(), height.into());
    let transform = page.initial_transform(true).to_kurbo();
    let mut collector = Collector::new(bounds);
    let mut context = Context::new(transform, bounds, cache, page.xref(), settings);
    interpret_page(page, &mut context, &mut collector);
    let struck = annotations::struck_areas(page).into_iter();
    collector.lines.extend(struck.map(|area| {
        let area = transform.transform_rect_bbox(area);
        Rect::from_center_size(area.center(), (area.width(), 0.0))
    }));
    strikes::mark(&mut collector.glyphs, &collector.lines);
    (collector, lacks_font.load(Ordering::Relaxed))
}

fn render<'a>(page: &'a Page<'a>, cache: &RenderCache<'a>) -> Result<Picture> {
    let (width, height) = page.render_dimensions();
    let scale = RENDERED_SIDE / width.max(height);
    let size = PixmapSettings { x_scale: scale, y_scale: scale, bg_color: WHITE };
    let pixmap = hayro::render(
        page,
        cache,
        &InterpreterSettings::default(),
        &RenderSettings::default(),
        &size,
    );
    let pixels = pixmap.data().iter().flat_map(|pixel| [pixel.r, pixel.g, pixel.b]).collect();
    let image = RgbImage::from_raw(pixmap.width().into(), pixmap.height().into(), pixels);
    picture::encode(image.ok_or("the page cannot be drawn")?.into())
}
