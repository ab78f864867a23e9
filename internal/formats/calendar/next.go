package calendar

import "time"

// longestWait exceeds the longest pause of any line: 40 years, for 29 February on one day of the week.
const longestWait = 41 * 366 * 24 * time.Hour

// Next is the first nominal time after the given one, in the calendar's zone.
//
// A line that names every hour follows real time. Any other names times of day, and each fires once
// when the clocks change: at the end of a gap that swallows it, and in the first run of a repeated hour.
func (c Calendar) Next(after time.Time) time.Time {
	if c.zone == nil {
		return time.Time{}
	}
	for e := range eras(c.zone, after, after.Add(longestWait)) {
		if e.start.After(after) && c.swallowed(e) {
			return e.start.In(c.zone)
		}
		from := e.start
		if e.jump() < 0 && !c.realTime() {
			from = from.Add(-e.jump())
		}
		if !from.After(after) {
			from = after.UTC().Add(time.Nanosecond)
		}
		if reading := c.nextOnClock(from.Add(e.offset), e.end.Add(e.offset)); !reading.IsZero() {
			return reading.Add(-e.offset).In(c.zone)
		}
	}
	return time.Time{}
}

// Latest is the last nominal time in (after, now]. Its cost does not depend on how many there are.
func (c Calendar) Latest(after, now time.Time) (time.Time, bool) {
	if earliest := now.Add(-longestWait); after.Before(earliest) {
		after = earliest
	}
	latest := c.Next(after)
	if latest.IsZero() || latest.After(now) {
		return time.Time{}, false
	}
	// latest is a nominal time, and there is none in (high, now].
	for high := now; high.Sub(latest) >= time.Second; {
		middle := latest.Add(high.Sub(latest) / 2)
		if next := c.Next(middle); next.After(now) {
			high = middle
		} else {
			latest = next
		}
	}
	return latest, true
}

func (c Calendar) realTime() bool { return c.hour == 1<<24-1 }

// swallowed reports whether the gap before e holds one of the calendar's times of day.
func (c Calendar) swallowed(e era) bool {
	return e.jump() > 0 && !c.realTime() && !c.nextOnClock(e.start.Add(e.before), e.start.Add(e.offset)).IsZero()
}

// nextOnClock is the first matching clock reading in [from, until), or zero. Readings are written
// as UTC, where each exists once.
func (c Calendar) nextOnClock(from, until time.Time) time.Time {
	for at := from.Add(time.Minute - 1).Truncate(time.Minute); at.Before(until); {
		year, month, day := at.Date()
		switch {
		case !c.month.has(int(month)):
			at = time.Date(year, month+1, 1, 0, 0, 0, 0, time.UTC)
		case !c.onDay(day, at.Weekday()):
			at = time.Date(year, month, day+1, 0, 0, 0, 0, time.UTC)
		case !c.hour.has(at.Hour()):
			at = at.Truncate(time.Hour).Add(time.Hour)
		case !c.minute.has(at.Minute()):
			at = at.Add(time.Minute)
		default:
			return at
		}
	}
	return time.Time{}
}

func (c Calendar) onDay(day int, weekday time.Weekday) bool {
	if c.eitherDay {
		return c.day.has(day) || c.weekday.has(int(weekday))
	}
	return c.day.has(day) && c.weekday.has(int(weekday))
}
