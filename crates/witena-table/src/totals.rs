//! A last row of totals, as spreadsheets have. It has a cell that calls it so, in a column where no other row has one.

use crate::column::Cells;
use crate::{Table, same_name};

fn is_label(cell: &str) -> bool {
    let word = cell.trim_end_matches(':');
    word.starts_with(['t', 'T', 'g', 'G', 's', 'S'])
        && ["total", "totals", "grand total", "sum"].iter().any(|label| same_name(label, word))
}

impl Table {
    /// Whether its last row is one of totals. Of a file's batches, only the last can end so.
    pub fn ends_with_totals(&self) -> bool {
        self.totals_column().is_some()
    }

    /// The column that has the label of such a row.
    pub(crate) fn totals_column(&self) -> Option<usize> {
        let labels_last = |&position: &usize| {
            is_label(&self.columns[position].cell(self.rows() - 1)) && self.labels_in(position) == 1
        };
        let has_others = self.rows() > 0 && self.rows_before + self.rows() as u64 > 1;
        *self.totals.get_or_init(|| (0..self.columns.len()).filter(|_| has_others).find(labels_last))
    }

    /// How many cells of a column call their row a total.
    pub(crate) fn labels_in(&self, position: usize) -> usize {
        match &self.columns[position].0 {
            Cells::Text(texts) => texts.iter().filter(|cell| is_label(cell)).count(),
            _ => 0,
        }
    }
}
