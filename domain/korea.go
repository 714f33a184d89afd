package domain

import (
	"maps"
	"slices"
	"time"
)

const (
	// KoreaAnnouncedThrough is the last year whose holidays the government has published.
	// Later years follow the same rules, but may lack elections and changes of the law.
	KoreaAnnouncedThrough = 2027
	// KoreaCoveredFrom and KoreaCoveredThrough bound the lunar table.
	// Outside them 설날, 부처님 오신 날 and 추석 are missing.
	KoreaCoveredFrom    = 2020
	KoreaCoveredThrough = KoreaCoveredFrom + len(koreanLunarDays) - 1

	koreaZone = "Asia/Seoul"
)

// koreanHoliday follows 관공서의 공휴일에 관한 규정 as amended on 2026-04-30.
type koreanHoliday struct {
	date Date
	name string
	// substitute is the name that a substitute day is given; "" if this holiday earns none.
	substitute string
	// festival marks the three days of 설날 and 추석, which earn nothing for a Saturday.
	festival bool
}

// koreanAnnouncedDays are elections and temporary holidays. They earn no substitute.
var koreanAnnouncedDays = []koreanHoliday{
	{date: Date{2020, 4, 15}, name: "국회의원선거"},
	{date: Date{2020, 8, 17}, name: "임시공휴일"},
	{date: Date{2022, 3, 9}, name: "대통령선거"},
	{date: Date{2022, 6, 1}, name: "전국동시지방선거"},
	{date: Date{2023, 10, 2}, name: "임시공휴일"},
	{date: Date{2024, 4, 10}, name: "국회의원선거"},
	{date: Date{2024, 10, 1}, name: "임시공휴일"},
	{date: Date{2025, 1, 27}, name: "임시공휴일"},
	{date: Date{2025, 6, 3}, name: "임시공휴일(대통령선거)"},
	{date: Date{2026, 6, 3}, name: "전국동시지방선거"},
	{date: Date{2028, 4, 12}, name: "국회의원선거"},
}

func koreanHolidays(year int) holidayNames {
	names := holidayNames{}
	byDate := map[Date][]koreanHoliday{}
	for _, holiday := range koreanStatutoryDays(year) {
		names.add(holiday.date, holiday.name)
		byDate[holiday.date] = append(byDate[holiday.date], holiday)
	}
	for _, date := range slices.SortedFunc(maps.Keys(byDate), Date.Compare) {
		for _, name := range substitutesEarned(date.Weekday(), byDate[date]) {
			day := date
			for names[day] != "" || day.Weekday() == time.Saturday || day.Weekday() == time.Sunday {
				day = day.AddDays(1)
			}
			names.add(day, "대체공휴일("+name+")")
		}
	}
	return names
}

// substitutesEarned names the substitutes for the holidays that share one day.
func substitutesEarned(weekday time.Weekday, holidays []koreanHoliday) []string {
	var names []string
	for _, holiday := range holidays {
		if holiday.substitute != "" && (!holiday.festival || weekday != time.Saturday) {
			names = append(names, holiday.substitute)
		}
	}
	if weekday == time.Saturday || weekday == time.Sunday {
		return names
	}
	// A weekday itself serves one of its holidays.
	return names[max(0, len(names)-(len(holidays)-1)):]
}

func koreanStatutoryDays(year int) []koreanHoliday {
	var (
		since2014 = Date{2014, 1, 1}
		since2021 = Date{2021, 8, 4}
		since2023 = Date{2023, 5, 4}
		since2026 = Date{2026, 1, 1}
	)
	days := []koreanHoliday{{date: Date{year, 1, 1}, name: "1월 1일"}, {date: Date{year, 6, 6}, name: "현충일"}}
	add := func(date Date, name string, substitutedSince Date) {
		holiday := koreanHoliday{date: date, name: name}
		if date.Compare(substitutedSince) >= 0 {
			holiday.substitute = name
		}
		days = append(days, holiday)
	}
	addFestival := func(date Date, name string) {
		for i, suffix := range []string{" 전날", "", " 다음 날"} {
			days = append(days, koreanHoliday{date: date.AddDays(i - 1), name: name + suffix, substitute: name, festival: true})
		}
	}

	add(Date{year, 3, 1}, "3ㆍ1절", since2021)
	add(Date{year, 5, 5}, "어린이날", since2014)
	add(Date{year, 8, 15}, "광복절", since2021)
	add(Date{year, 10, 3}, "개천절", since2021)
	add(Date{year, 10, 9}, "한글날", since2021)
	add(Date{year, 12, 25}, "기독탄신일", since2023)
	if year >= since2026.Year {
		add(Date{year, 5, 1}, "노동절", since2026)
		add(Date{year, 7, 17}, "제헌절", since2026)
	}
	if year >= KoreaCoveredFrom && year <= KoreaCoveredThrough {
		lunar := koreanLunarDays[year-KoreaCoveredFrom]
		addFestival(lunar.seollal, "설날")
		add(lunar.buddha, "부처님 오신 날", since2023)
		addFestival(lunar.chuseok, "추석")
	}
	for _, announced := range koreanAnnouncedDays {
		if announced.date.Year == year {
			days = append(days, announced)
		}
	}
	return days
}
