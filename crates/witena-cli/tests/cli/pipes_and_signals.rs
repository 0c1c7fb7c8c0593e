use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use crate::support::Desk;

fn spawn(desk: &Desk, line: &str) -> Child {
    desk.command(line).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// More rows than a pipe holds, so that once they are written the command is known to be at work.
fn many_rows(desk: &Desk) -> String {
    let text = desk.read("train.csv");
    text.clone() + &text.split_once('\n').unwrap().1.repeat(25)
}

#[test]
fn ctrl_c_exits_with_130_and_leaves_the_output_alone() {
    let desk = Desk::with_model();
    desk.write("out", "precious");
    // The fit is left computing; the prediction is left waiting on a pipe that stays open.
    for (line, close) in
        [("fit - --target temperature --model gp -o out", true), ("predict m.witena - -o out", false)]
    {
        let (files, mut child) = (desk.file_count(), spawn(&desk, line));
        let mut input = child.stdin.take();
        input.as_mut().unwrap().write_all(many_rows(&desk).as_bytes()).unwrap();
        input.take_if(|_| close);
        assert!(
            Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success()
        );
        assert_eq!(child.wait().unwrap().code(), Some(130), "{line}");
        assert_eq!(desk.read("out"), "precious", "{line}");
        // Elsewhere a command that is stopped while it waits on a pipe leaves its temporary file.
        assert!(desk.file_count() == files || cfg!(not(target_os = "linux")), "{line}");
    }
}

#[test]
fn an_interrupted_update_over_itself_leaves_the_model_alone() {
    let desk = Desk::new();
    desk.stdout("fit train.csv --target temperature --model gp -o m.witena");
    let before = std::fs::read(desk.path("m.witena")).unwrap();
    for signal in ["INT", "KILL"] {
        let mut child = spawn(&desk, "update m.witena - --retrain -o m.witena");
        child.stdin.take().unwrap().write_all(many_rows(&desk).as_bytes()).unwrap();
        Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).status().unwrap();
        assert!(!child.wait().unwrap().success());
        assert_eq!(std::fs::read(desk.path("m.witena")).unwrap(), before);
    }
}

#[test]
fn predictions_stream_and_stop_quietly_when_the_reader_leaves() {
    let desk = Desk::with_model();
    let (mut child, rows) = (spawn(&desk, "predict m.witena -"), many_rows(&desk));
    let mut input = child.stdin.take().unwrap();
    // The table never ends, so any output proves that it is not read whole first.
    let feeder = std::thread::spawn(move || {
        let mut text = rows.as_str();
        while input.write_all(text.as_bytes()).is_ok() {
            text = rows.split_once('\n').unwrap().1;
        }
    });
    assert_eq!(BufReader::new(child.stdout.take().unwrap()).lines().take(2000).count(), 2000);
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    feeder.join().unwrap();
}
