//! Tables as people save them, through every command.

use crate::support::{Desk, column};

const RENTS: &str = include_str!("../../../../examples/rents.csv");

/// `examples/rents.csv` as a European spreadsheet saves it.
fn european() -> Vec<u8> {
    let cell = |cell: &str| match cell.split('-').collect::<Vec<_>>()[..] {
        [year, month, day] => format!("{day}/{month}/{year}"),
        _ if cell.parse::<f64>().is_ok() => cell.replace('.', ","),
        _ => cell.into(),
    };
    let (header, rows) = RENTS.split_once('\n').unwrap();
    let rows: String =
        rows.lines().map(|row| row.split(',').map(cell).collect::<Vec<_>>().join(";") + "\r\n").collect();
    format!("Rents, by district;;\r\n\r\n{}\r\n{rows};;;\r\n", header.to_uppercase().replace(',', " ;"))
        .chars()
        .map(|c| c as u8)
        .collect()
}

fn succeed(desk: &Desk, line: &str) -> (String, String) {
    let output = desk.run(line);
    assert!(output.status.success(), "{line}: {output:?}");
    (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn a_spreadsheets_export_gives_the_same_answer_as_a_clean_copy() {
    let desk = Desk::new();
    desk.write("clean.csv", RENTS);
    desk.write("saved.csv", european());
    succeed(&desk, "fit clean.csv --target rent -o clean");
    let (summary, notices) = succeed(&desk, "fit saved.csv --target rent -o saved");
    for said in [
        "separated by semicolons, windows-1252, header on line 3, decimal commas",
        "category of 12 levels",
        "cycles: yearly",
    ] {
        assert!(summary.contains(said), "{summary}");
    }
    assert!(
        notices.contains("`ID` only numbers the rows") && notices.contains("3 rows have no `rent`"),
        "{notices}"
    );
    let means = |line: &str| column(&succeed(&desk, line).0, "rent_mean");
    let expected = means("predict clean clean.csv");
    assert_eq!(expected.len(), 600);
    for line in ["predict saved saved.csv", "predict clean saved.csv", "predict saved clean.csv"] {
        assert_eq!(means(line), expected, "{line}");
    }
    assert!(succeed(&desk, "info saved").0.contains("How the columns are read"));
}

#[test]
fn predictions_go_to_parquet_and_come_back() {
    let desk = Desk::new();
    desk.write("rents.csv", RENTS);
    succeed(&desk, "fit rents.csv --target rent -o m");
    succeed(&desk, "predict m rents.csv -o out.parquet");
    let (table, text) =
        (witena::Table::read(desk.path("out.parquet")).unwrap(), succeed(&desk, "predict m rents.csv").0);
    assert_eq!(table.numbers("rent_upper").unwrap(), column(&text, "rent_upper"));
    assert_eq!(succeed(&desk, "score m out.parquet --json").0, succeed(&desk, "score m rents.csv --json").0);
    desk.refuses("predict m rents.csv -o out.xlsx", 2, "CSV, TSV or Parquet");
}

#[test]
fn what_is_ambiguous_names_the_option_that_settles_it() {
    let desk = Desk::new();
    desk.write("t.csv", "when,x,y\n03/04/2026,\"1,234\",1\n05/04/2026,\"2,500\",2\n06/04/2026,900,4\n");
    desk.refuses("fit t.csv --target y -o out", 1, "column `when`: `03/04/2026` is ambiguous");
    desk.refuses(
        "fit t.csv --target y -o out --date-order dmy",
        1,
        "column `x`: `1,234` could have a decimal mark",
    );
    desk.stdout("fit t.csv --target y -o m --date-order dmy --decimal point");
    assert_eq!(
        desk.stdout("predict m t.csv"),
        desk.stdout("predict m t.csv --date-order dmy --decimal point")
    );
}

#[test]
fn several_targets_go_through_every_command() {
    let desk = Desk::new();
    let fitted = desk.json("fit train.csv --target temperature,humidity -o m --model gp");
    assert_eq!(fitted["targets"]["temperature"]["inputs"], serde_json::json!(["power", "airflow", "fins"]));
    let predictions = desk.stdout("predict m test.csv");
    assert_eq!(
        [column(&predictions, "temperature_sd").len(), column(&predictions, "humidity_mean").len()],
        [100, 100]
    );
    assert_eq!(desk.json("score m test.csv")["targets"]["humidity"]["rows"], 100);
    assert!(desk.json("evidence m")["targets"]["humidity"]["log_evidence"].is_f64());
    assert!(desk.stdout("info m").contains("Predicts humidity"));
}

#[test]
fn known_noise_may_have_the_name_of_the_predicted_sd() {
    let desk = Desk::new();
    desk.write("t.csv", "x,y_sd,y\n1,0.1,1\n2,0.2,2\n3,0.1,2.5\n");
    desk.stdout("fit t.csv --target y --noise-sd-column y_sd -o m");
    assert!(succeed(&desk, "predict m t.csv").0.starts_with("x,y_sd_known,y,y_mean,y_sd,"));
}

#[test]
fn only_the_last_row_can_be_one_of_totals_wherever_its_label_and_the_batches_fall() {
    let desk = Desk::new();
    let rows = |count: usize| (0..count).map(|i| format!("{i},n,{}\n", i % 9)).collect::<String>();
    // The first batch has 512 rows.
    desk.write("last.csv", format!("year,note,y\n{}Total,,999\n", rows(512)));
    desk.write("within.csv", format!("year,note,y\n{}1,sum,4\n{}", rows(511), rows(9)));
    let counted = |line: &str| {
        serde_json::from_slice::<serde_json::Value>(&desk.run(line).stdout).unwrap()["rows"].clone()
    };
    assert_eq!(counted("fit last.csv --target y -o m.witena --json"), 512);
    assert_eq!(counted("score m.witena last.csv --json"), 512);
    assert_eq!(counted("score m.witena within.csv --json"), 521);
}

#[test]
fn cells_that_were_guarded_against_formulas_are_read_back() {
    let desk = Desk::new();
    let rows: String = (0..40)
        .map(|i| format!("{} °C,{},{}\n", i - 20, ["+ve", "-ve"][i as usize % 2], i % 2 * 9 + i))
        .collect();
    desk.write("cold.csv", format!("air,test,y\n{rows}"));
    desk.stdout("fit cold.csv --target y -o m.witena");
    desk.stdout("predict m.witena cold.csv -o out.csv");
    assert!(desk.read("out.csv").contains("'-20 °C,'+ve"));
    assert_eq!(desk.json("score m.witena out.csv"), desk.json("score m.witena cold.csv"));
    desk.refuses("predict m.witena cold.csv -o out.parquet.gz", 2, "gzipped");
}
