package postgres

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
)

// ErrTaken means that another session listens under the same name.
var ErrTaken = errors.New("the name is taken")

// Listen subscribes to a channel under a name that one session at a time can hold. It calls heard with each
// payload, and with "" whenever something may have been missed or the server has been gone for too long. From
// then until it is back, [Server.Begin] fails at once.
func (s *Server) Listen(
	ctx context.Context, channel, name string, heard func(payload string),
) (stop func(), err error) {
	// The server may need its patience to notice that this host's last session is gone.
	first, cancel := context.WithTimeout(ctx, 2*s.patience)
	defer cancel()
	conn, err := s.subscribe(first, channel, name)
	if err != nil {
		return nil, err
	}
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	done := make(chan struct{})
	go func() {
		defer close(done)
		for conn != nil {
			for news, err := conn.WaitForNotification(life); err == nil; news, err = conn.WaitForNotification(life) {
				heard(news.Payload)
			}
			hangUp(conn)
			givenUp := make(chan struct{})
			giveUp := time.AfterFunc(s.patience, func() {
				defer close(givenUp)
				s.cutOff.Store(true)
				heard("")
			})
			conn, _ = s.subscribe(life, channel, name)
			if !giveUp.Stop() { // it fails only when life ends
				<-givenUp
			}
			s.cutOff.Store(false)
			heard("")
		}
	}()
	return func() { end(); <-done }, nil
}

// Listening reports whether some session listens under a name. If none does, none can until tx ends.
func Listening(tx *sql.Tx, channel, name string) (bool, error) {
	var free bool
	err := tx.QueryRow(`SELECT pg_try_advisory_xact_lock(hashtextextended($1, 0))`, lockOf(channel, name)).Scan(&free)
	return !free, err
}

func lockOf(channel, name string) string { return channel + " " + name }

// subscribe tries until ctx ends.
func (s *Server) subscribe(ctx context.Context, channel, name string) (*pgx.Conn, error) {
	for failure := error(nil); ; {
		conn, err := pgx.ConnectConfig(ctx, s.config)
		if err == nil {
			var held bool
			lock := `SELECT pg_try_advisory_lock(hashtextextended($1, 0))`
			err = conn.QueryRow(ctx, lock, lockOf(channel, name)).Scan(&held)
			if err == nil && !held {
				err = ErrTaken
			} else if err == nil {
				_, err = conn.Exec(ctx, "LISTEN "+pgx.Identifier{channel}.Sanitize())
			}
			if err == nil {
				return conn, nil
			}
			hangUp(conn)
		}
		if failure == nil || ctx.Err() == nil {
			failure = err
		}
		select {
		case <-time.After(retryPause):
		case <-ctx.Done():
			return nil, failure
		}
	}
}

func hangUp(conn *pgx.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = conn.Close(ctx) // it is closed either way
}
