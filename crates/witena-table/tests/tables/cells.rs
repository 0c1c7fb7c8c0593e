//! What a column's text is taken to mean.

use proptest::prelude::*;
use witena_table::{Column, Conventions, DateOrder, Decimal, Kind, Result, Table};

use crate::support::{assert_refused, config, levels, options, read, read_with, reader};

fn column(cells: &[&str], conventions: Conventions) -> Table {
    Table::new([("b", Column::text(cells))], conventions).unwrap()
}

fn numbers(cells: &[&str]) -> Result<Vec<f64>> {
    Ok(column(cells, Conventions::default()).numbers_at(0, None)?.values.into())
}

fn times(cells: &[&str], date_order: Option<DateOrder>) -> Result<Vec<f64>> {
    Ok(column(cells, Conventions { date_order, decimal: None }).times_at(0, None)?.values.into())
}

/// 14 March 2024, in seconds since 1970.
const DAY: f64 = 1_710_374_400.0;

#[test]
fn numbers_are_read_as_people_write_them() {
    let spellings = [
        ["1,234.5", "-12"],
        ["1.234,5", "-12"],
        ["1\u{a0}234,5", "−12"],
        ["1'234.50", "(12)"],
        ["$1,234.50", "-$12.00"],
        ["$ 1,234.50", "$(12.00)"],
        ["1234,5 €", "-12 €"],
        ["1234.5 kg", "-12kg"],
        ["1,2345E3", "-1,2e1"],
        ["123450%", "-1200 %"],
    ];
    for cells in spellings {
        assert_eq!(
            (column(&cells, Conventions::default()).kind_at(0), numbers(&cells).unwrap()),
            (Kind::Numbers, vec![1234.5, -12.0]),
            "{cells:?}"
        );
    }
    assert_eq!(
        numbers(&["0:01", "1:00:30", "1:00 PM", "2 days 00:00:01"]).unwrap(),
        [60.0, 3630.0, 46_800.0, 172_801.0]
    );
    assert_eq!(numbers(&["TRUE", "false"]).unwrap(), [1.0, 0.0]);
    assert!(
        numbers(&["", "NA", "n/a", "NaN", "null", "#N/A", "None", "?"])
            .unwrap()
            .iter()
            .all(|value| value.is_nan())
    );
}

#[test]
fn a_number_that_could_mean_two_things_names_the_option() {
    let file = "a,b\n1.5,\"1,234\"\n2.5,999\n";
    assert_refused(
        read(file).unwrap().numbers("b"),
        "row 1 (line 2), column `b`: `1,234` could have a decimal mark or a thousands separator; choose --decimal",
    );
    for (decimal, value) in [(Decimal::Point, 1234.0), (Decimal::Comma, 1.234)] {
        let table = read_with(file, |o| o.conventions.decimal = Some(decimal)).unwrap();
        assert_eq!([table.numbers("a").unwrap(), table.numbers("b").unwrap()], [[1.5, 2.5], [value, 999.0]]);
    }
    assert_eq!(read("a;b\n1,5;1,234\n").unwrap().numbers("b").unwrap(), [1.234]);
    assert_eq!(read("a;b\n1.5;1.234\n").unwrap().numbers("b").unwrap(), [1.234]);
    assert_refused(read("a;b\n1,5;1.234\n").unwrap().numbers("b"), "choose --decimal");
    assert_refused(read("a;b\n1;950\n2;1.950\n").unwrap().numbers("b"), "choose --decimal");
    assert_refused(
        numbers(&["1,5", "2,5", "3.5"]),
        "row 3, column `b`: `3.5` does not have the decimal mark",
    );
}

#[test]
fn dates_are_read_as_people_write_them() {
    let days = [
        "2024-03-14",
        "2024/3/14",
        "14/03/2024",
        "3/14/24",
        "14.03.2024",
        "14 Mar 2024",
        "March 14, 2024",
        "Thu, 14-MAR-24",
        "14Mar2024",
    ];
    for day in days {
        assert_eq!(column(&[day], Conventions::default()).kind_at(0), Kind::Times, "{day}");
        assert_eq!(times(&[day], None).unwrap(), [DAY], "{day}");
    }
    let moments = [
        "2024-03-14T13:30:00Z",
        "2024-03-14 13:30",
        "3/14/2024 1:30 PM",
        "2024-03-14T15:30:00.000+02:00",
        "2024-03-14 08:30:00 -0500",
        "2024-03-14 13:30:00 UTC",
        "2024-03-14 13:30:00,000",
        "20240314T133000",
        "Thu Mar 14 13:30:00 2024",
    ];
    assert_eq!(times(&moments, None).unwrap(), [DAY + 48_600.0; 9]);
    assert_eq!(times(&["2024-03", "Mar 2024", "01.03.2024"], None).unwrap(), [DAY - 13.0 * 86_400.0; 3]);
    assert_refused(
        times(&["2024-03-14", "2023-02-29"], None),
        "row 2, column `b`: `2023-02-29` is not a date",
    );
}

#[test]
fn a_date_that_could_mean_two_things_names_the_option() {
    assert_refused(
        times(&["03/03/2024", "03/04/2024"], None),
        "row 2, column `b`: `03/04/2024` is ambiguous",
    );
    assert_refused(
        times(&["24-01-01", "24-01-02", "24-01-20"], None),
        "the year could be first; choose --date-order",
    );
    assert_eq!(times(&["03/04/2024", "14/03/2024"], None).unwrap(), [DAY + 20.0 * 86_400.0, DAY]);
    assert_eq!(times(&["03/04/2024"], Some(DateOrder::Mdy)).unwrap(), [DAY - 10.0 * 86_400.0]);
    assert_eq!(times(&["24/03/14"], Some(DateOrder::Ymd)).unwrap(), [DAY]);
    assert_refused(times(&["14/03/2024", "15/03/2024", "03/16/2024"], None), "row 3");
}

#[test]
fn every_batch_of_a_file_is_read_in_one_order() {
    let first_batch = |text: &str, like| {
        reader(text, &options(|_| {}))?
            .next_batch(1)?
            .unwrap()
            .table
            .times_at(1, like)
            .map(|found| found.values[0])
    };
    let day_first = column(&["14/03/2024"], Conventions::default()).times_at(0, None).unwrap().spelling;
    assert_eq!(
        first_batch("a,b\n1,03/04/2024\n2,03/14/2024\n", Some(&day_first)).unwrap(),
        DAY - 10.0 * 86_400.0
    );
    assert_eq!(first_batch("a,b\n1,03/04/2024\n", Some(&day_first)).unwrap(), DAY + 20.0 * 86_400.0);

    let mut late =
        reader(format!("a,b\n{}2,03/14/2024\n", "1,03/04/2024\n".repeat(50_000)), &options(|_| {})).unwrap();
    late.next_batch(50_000).unwrap().unwrap().table.times_at(1, Some(&day_first)).unwrap();
    assert_refused(late.next_batch(1).unwrap().unwrap().table.times_at(1, Some(&day_first)), "row 50001");
}

#[test]
fn a_query_is_read_as_its_training_file_was() {
    let like = read_with("a;b\n1;1.250\n", |o| o.conventions.decimal = Some(Decimal::Comma))
        .unwrap()
        .numbers_at(1, None)
        .unwrap()
        .spelling;
    assert_eq!(read("a;b\n1;2.250\n").unwrap().numbers_at(1, Some(&like)).unwrap().values[..], [2250.0]);
    let like = read_with("a,b\n1,24-01-01\n", |o| o.conventions.date_order = Some(DateOrder::Ymd))
        .unwrap()
        .times_at(1, None)
        .unwrap()
        .spelling;
    assert_eq!(read("a,b\n1,24-03-14\n").unwrap().times_at(1, Some(&like)).unwrap().values[..], [DAY]);
}

#[test]
fn a_local_time_cannot_gain_or_lose_its_offset_in_a_query() {
    let [naive, utc, local] = ["2024-03-14 10:00", "2024-03-14 10:00Z", "2024-03-14 10:00-05:00"]
        .map(|cell| column(&[cell], Conventions::default()));
    let query = |trained: &Table, asked: &Table| {
        asked.times_at(0, Some(&trained.times_at(0, None)?.spelling)).map(drop)
    };
    assert_refused(query(&local, &naive), "row 1, column `b`: this time has no time zone");
    assert_refused(query(&naive, &local), "this time has a time zone");
    assert!(query(&local, &utc).and(query(&utc, &naive)).is_ok());
}

#[test]
fn a_query_in_another_unit_is_refused() {
    let kilos = column(&["3 kg"], Conventions::default()).numbers_at(0, None).unwrap().spelling;
    assert_eq!(
        column(&["4", "5 kg"], Conventions::default()).numbers_at(0, Some(&kilos)).unwrap().values[..],
        [4.0, 5.0]
    );
    assert_refused(
        column(&["4 g"], Conventions::default()).numbers_at(0, Some(&kilos)),
        "`4 g` is not a number in the column's unit, `kg`",
    );
}

#[test]
fn a_stray_word_never_makes_numbers_categories() {
    let counts: Vec<String> = (0..300).map(|i| (i % 3).to_string()).collect();
    let amounts: Vec<String> = (0..300).map(|i| format!("{i}.5")).collect();
    for (cells, rows) in [(&counts, 300), (&counts, 2), (&amounts, 300), (&amounts, 5)] {
        for stray in ["about 3", "true", "#DIV/0!", "12 kg", "-"] {
            let mut cells: Vec<&str> = cells[..rows].iter().map(String::as_str).collect();
            cells[1] = stray;
            assert_eq!(column(&cells, Conventions::default()).kind_at(0), Kind::Numbers, "{stray} in {rows}");
            assert_refused(numbers(&cells), &format!("row 2, column `b`: `{stray}` is not a number"));
        }
    }
}

#[test]
fn categories_that_look_like_numbers_in_part_stay_text() {
    for cells in [
        ["0", "1", "2", "3+"],
        ["1A", "1B", "2C", "2D"],
        ["1.2.10", "1.3.11", "2.1.10", "2.1.11"],
        ["Q1", "Q2", "Q3", "Q4"],
        ["May", "June", "July", "May"],
    ] {
        assert_eq!(column(&cells.repeat(10), Conventions::default()).kind_at(0), Kind::Text, "{cells:?}");
    }
}

#[test]
fn a_level_has_one_name_however_programs_spell_it() {
    let table =
        column(&["007", "7.0", "True", " TRUE ", "NA", "None", "123456789012345678"], Conventions::default());
    assert_eq!(levels(&table, "b"), ["7", "7", "true", "true", "", "None", "123456789012345678"]);
    assert_eq!(levels(&read("a,b\n1,7\n2,\n").unwrap(), "b"), ["7", ""]);
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_grouped_number_reads_back_under_either_mark(whole in 0..u32::MAX, cents in 0..100u32, comma: bool, spaced: bool) {
        let (mark, group) = if comma { (',', ".") } else { ('.', ",") };
        let digits = whole.to_string();
        let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(|group| str::from_utf8(group).unwrap()).collect();
        let cell = format!("{}{mark}{cents:02}", groups.join(if spaced { " " } else { group }));
        prop_assert_eq!(numbers(&[&cell]).unwrap(), [format!("{whole}.{cents:02}").parse::<f64>().unwrap()]);
    }

    #[test]
    fn a_date_reads_alike_in_every_order(year in 1700..2300, month in 1..=12, day in 1..=28) {
        let expected = times(&[&format!("{year}-{month:02}-{day:02}")], None).unwrap();
        prop_assert_eq!(&times(&[&format!("{day}/{month}/{year}")], Some(DateOrder::Dmy)).unwrap(), &expected);
        prop_assert_eq!(&times(&[&format!("{month}/{day}/{year}")], Some(DateOrder::Mdy)).unwrap(), &expected);
    }

    #[test]
    fn any_cells_give_finite_values_or_an_error_with_their_row(cells in prop::collection::vec("([0-9]{1,4}|[-+.,:/() TZe%€é−]|Mar|PM|inf){0,9}", 1..4)) {
        let table = Table::new([("b", Column::text(&cells))], Conventions::default()).unwrap();
        let _ = (table.kind_at(0), table.levels_at(0));
        for found in [table.numbers_at(0, None), table.times_at(0, None)] {
            match found {
                Ok(found) => prop_assert!(found.values.len() == cells.len() && !found.values.iter().any(|value| value.is_infinite())),
                Err(error) => prop_assert!(error.to_string().starts_with("table: row ")),
            }
        }
    }
}
