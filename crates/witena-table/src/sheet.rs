//! A sheet of an xlsx workbook, as CSV text with a line for each of its rows.

use std::collections::{BTreeMap, HashMap};
use std::io::Cursor;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};

use crate::cell::number;
use crate::error::excerpt;
use crate::{limits, same_name};

/// The last row and column that a workbook can have.
const LAST_CELL: (u32, u32) = (1 << 20, 1 << 14);

pub(crate) struct Sheet {
    pub name: String,
    /// The other visible sheets.
    pub others: Vec<String>,
    pub csv: Vec<u8>,
}

/// Reads the sheet called `wanted`, or else the first that is visible.
pub(crate) fn read(file: &[u8], wanted: Option<&str>) -> Result<Sheet, String> {
    let unreadable = |cause: XlsxError| format!("cannot read it as an xlsx workbook: {cause}");
    let archive = zip::ZipArchive::new(Cursor::new(file)).map_err(|cause| unreadable(cause.into()))?;
    if archive.index_for_name("[Content_Types].xml").is_none() {
        return Err("this is a zip archive, and no xlsx workbook; unpack it first".into());
    }
    let expands_to = |bytes: u64| limits::ZIPPED.check(file.len() as u64, bytes);
    expands_to(archive.decompressed_size().map_or(0, |size| size.try_into().unwrap_or(u64::MAX)))?;

    let mut workbook = Xlsx::new(Cursor::new(file)).map_err(unreadable)?;
    let usable = |sheet: &&calamine::Sheet| {
        sheet.typ == SheetType::WorkSheet && (wanted.is_some() || sheet.visible == SheetVisible::Visible)
    };
    let mut others: Vec<_> =
        workbook.sheets_metadata().iter().filter(usable).map(|sheet| sheet.name.clone()).collect();
    let Some(place) = others.iter().position(|name| wanted.is_none_or(|wanted| same_name(name, wanted)))
    else {
        let names: Vec<_> = others.iter().map(|name| format!("`{}`", excerpt(name))).collect();
        return Err(format!(
            "there is no sheet `{}`; the sheets are {}",
            wanted.unwrap_or_default(),
            names.join(", ")
        ));
    };
    let name = others.remove(place);

    let merged = workbook.merge_cells_by_sheet_name(&name).map_err(unreadable)?;
    let last_rows: HashMap<_, _> =
        merged.iter().map(|region| (region.start, region.end.0.min(LAST_CELL.0))).collect();
    let (mut cells, mut lines) =
        (workbook.worksheet_cells_reader(&name).map_err(unreadable)?, Lines::default());
    while let Some(cell) = cells.next_cell().map_err(unreadable)? {
        let (text, (row, column)) = (text_of(cell.get_value()), cell.get_position());
        if row < lines.row || row >= LAST_CELL.0 || column >= LAST_CELL.1 {
            return Err("the workbook is damaged: its cells are out of order".into());
        }
        if !text.is_empty() {
            lines.advance(row, expands_to)?;
            lines.cells.insert(column, (text, last_rows.get(&(row, column)).map_or(row, |&last| last)));
        }
    }
    lines.advance(lines.row + 1, expands_to)?;
    Ok(Sheet { name, others, csv: lines.csv })
}

/// Writes cells that come in order, and repeats a merged cell in the rows that it covers.
#[derive(Default)]
struct Lines {
    csv: Vec<u8>,
    row: u32,
    /// The cells of `row` by column, each with the last row that it covers.
    cells: BTreeMap<u32, (String, u32)>,
}

impl Lines {
    /// Writes the rows before `row`. An empty one is a bare separator, as a spreadsheet would save it.
    fn advance(&mut self, row: u32, check: impl Fn(u64) -> Result<(), String>) -> Result<(), String> {
        while self.row < row {
            let mut at = 0;
            for (&column, (text, _)) in &self.cells {
                self.csv.extend(std::iter::repeat_n(
                    b',',
                    (column - std::mem::replace(&mut at, column)) as usize,
                ));
                match text.contains(['"', ',', '\n', '\r']) {
                    true => self.csv.extend(format!("\"{}\"", text.replace('"', "\"\"")).bytes()),
                    false => self.csv.extend(text.bytes()),
                }
                check(self.csv.len() as u64)?;
            }
            self.csv.extend(if self.cells.is_empty() { &b",\n"[..] } else { b"\n" });
            self.row += 1;
            self.cells.retain(|_, (_, last)| *last >= self.row);
        }
        Ok(())
    }
}

fn text_of(cell: &DataRef) -> String {
    match cell {
        DataRef::Empty => String::new(),
        DataRef::Int(value) => value.to_string(),
        DataRef::Float(value) => number::text(*value),
        DataRef::Bool(value) => value.to_string(),
        DataRef::SharedString(text) => (*text).into(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone(),
        DataRef::Error(error) => error.to_string(),
        DataRef::DateTime(time) if time.is_duration() || time.as_f64() < 1.0 => {
            number::clock_text((time.as_f64() * 86_400_000.0).round() / 1e3)
        }
        DataRef::DateTime(time) => {
            let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
            let date = format!("{year:04}-{month:02}-{day:02}");
            match 3600.0 * f64::from(hour)
                + 60.0 * f64::from(minute)
                + f64::from(second)
                + f64::from(milli) / 1e3
            {
                0.0 => date,
                seconds => format!("{date} {}", number::clock_text(seconds)),
            }
        }
    }
}
