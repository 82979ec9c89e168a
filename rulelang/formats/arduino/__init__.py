"""A block's C as an Arduino library, with a sketch that calls it.

## Arduino

Put the folder in your sketchbook's `libraries` folder, and find its sketches under *File > Examples*.

| File | Holds | When you convert again |
|---|---|---|
| `src/NAME.h`, `src/NAME.c` | the block | it is replaced. If rulelang did not write it, nothing is written |
| `examples/Run/Run.ino` | a sketch to start from | it is replaced, unless you have changed it |
| `examples/SelfTest/SelfTest.ino` | the `--self-test` | the same. Without the option it is removed |
| `library.properties` | the library's name | it is replaced, unless you have changed it |

Other files in the folder are left alone.

The sketch calls the block once in each period, which it takes to be in seconds, or else ten times a second. The first
four inputs that have a range and no default are read from `A0` to `A3`, and the others are fixed. It prints the outputs
at 115200 baud, in the form that the Serial Plotter reads, and skips a line while the port is busy.

A board's headers take many names in capitals, such as `ADC`, `B1` and `PORTB`, and each chip takes others. So a name
that starts with two capitals, or a capital and a digit or `_`, gets a `_`: write `inputs.ADC_`. A header that would
hide a standard one gets `_model`, so the folder `Time` has `Time_model.h`.

On the 8-bit AVR of an Uno, Nano or Mega:

- Tables stay in flash, and so do the self-test's. The block takes no RAM but its state and stack. Tables of more than
  60,000 bytes in all refuse to compile.
- A delay takes 4 bytes of the state for each sample, or 8 inside a feedback loop. An Uno has 2,048 bytes in all.
- The file has its own `erfc`, for Gaussian outputs, and `fma`, for states that keep their small steps.
"""
